"""The types of endpoint."""

from typing import Annotated, TypeAlias

from pydantic import Field

from histborrow.endpoints.binary import Binary
from histborrow.endpoints.continuous import Continuous

AnyEndpoint: TypeAlias = Annotated[Binary | Continuous, Field(discriminator="type")]
