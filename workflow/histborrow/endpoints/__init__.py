"""The types of endpoint."""

from typing import Annotated, TypeAlias

from pydantic import Field

from histborrow.endpoints.binary import Binary
from histborrow.endpoints.continuous import Continuous
from histborrow.endpoints.contrast import Contrast
from histborrow.endpoints.count import Count

AnyEndpoint: TypeAlias = Annotated[
    Binary | Continuous | Count | Contrast, Field(discriminator="type")
]
