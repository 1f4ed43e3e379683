"""The borrowing methods. A new one is a file here, and its class in the union below."""

from typing import Annotated, TypeAlias

from pydantic import Field

from histborrow.methods.commensurate import Commensurate
from histborrow.methods.meta_analytic import MetaAnalytic
from histborrow.methods.mixture import StatedMixture
from histborrow.methods.none import NoBorrowing
from histborrow.methods.normalized_power import NormalizedPower
from histborrow.methods.power import Power

AnyScenario: TypeAlias = Annotated[
    NoBorrowing | Power | NormalizedPower | Commensurate | MetaAnalytic | StatedMixture,
    Field(discriminator="method"),
]
