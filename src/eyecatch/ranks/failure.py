"""Why a group of ranks ended."""

from pydantic import BaseModel, ConfigDict

from eyecatch.errors import EyecatchError, RankFailure


class Failure(BaseModel):
    """The first thing that went wrong, as it is passed between processes."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    message: str
    mistake: bool = False
    """Whether it is the user's to mend, and not a fault of a machine."""
    witness: int = 0
    """The rank that found it."""

    def error(self) -> EyecatchError:
        return (EyecatchError if self.mistake else RankFailure)(self.message)
