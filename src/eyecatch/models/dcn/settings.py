"""DCN-V2's settings."""

from pydantic import Field

from eyecatch.models.settings import FieldSettings, Width


class DcnSettings(FieldSettings):
    """A click model of learned feature crosses, beside an MLP."""

    crosses: int = Field(3, ge=1, le=16)
    """The cross layers. Each adds one to the degree of the interactions."""
    cross_rank: Width = 32
    """The most that the rank of a cross layer's matrix may be."""
