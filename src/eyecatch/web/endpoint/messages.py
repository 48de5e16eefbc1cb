"""What the endpoint takes, with its limits."""

import base64
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictInt,
    StrictStr,
    WithJsonSchema,
)

from eyecatch.scoring.filters import id_of
from eyecatch.scoring.recommender import CANDIDATES, DEFAULT_K

MOST_CANDIDATES = 10_000
LONGEST_HISTORY = 10_000
LONGEST_LIST = 100_000
MOST_EVENTS = 10_000
MOST_ITEMS = 1000
MOST_COLUMNS = 1000
LONGEST_TEXT = 100_000

Text = Annotated[StrictStr, Field(max_length=LONGEST_TEXT)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False, ge=-1e30, le=1e30)]
Whole = Annotated[StrictInt, Field(ge=-(10**38), le=10**38)]
Id = Annotated[StrictStr, Field(max_length=1000)] | Whole
Cell = Text | StrictBool | Whole | Number | None
Cells = Annotated[list[Cell], Field(max_length=LONGEST_LIST)]
Columns = Annotated[dict[Text, Cell | Cells], Field(max_length=MOST_COLUMNS)]
Count = Annotated[StrictInt, Field(ge=1, le=MOST_CANDIDATES)]
Ids = Annotated[list[Id], Field(max_length=LONGEST_LIST)]


def _filled(id: str | int) -> str:
    if not (text := id_of(id)):
        raise ValueError("an id can't be blank")
    return text


def _decoded(text: object) -> bytes:
    if not isinstance(text, str):
        raise ValueError("give the file's bytes as base64 text")
    return base64.b64decode("".join(text.split()), validate=True)


File = Annotated[
    bytes, BeforeValidator(_decoded), WithJsonSchema({"type": "string", "format": "byte"})
]
FilledId = Annotated[Id, AfterValidator(_filled)]


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Asking(Message):
    user: Id | None = None
    """Left out, it is someone new."""
    history: Annotated[list[Id], Field(max_length=LONGEST_HISTORY)] | None = None
    """Items, oldest first, in place of the user's own history."""
    context: Columns = {}
    """Every feature column of the events that the model uses. `null` is a blank."""


class Bounds(Message):
    min: Number | None = None
    max: Number | None = None


class Filtering(Message):
    k: Count = DEFAULT_K
    """How many items."""
    allow: Ids | None = None
    """Only these."""
    deny: Ids | None = None
    where: Annotated[dict[Text, Cell | Cells | Bounds], Field(max_length=MOST_COLUMNS)] = {}
    """By column of the item table: a value, a list of values, or bounds."""


class ScoreRequest(Asking):
    items: Annotated[list[Id], Field(max_length=MOST_CANDIDATES)]
    """The candidates."""


class RowRequest(Message):
    context: Columns
    """Every feature column. `null` is a blank."""
    user: Id | None = None


class RecommendRequest(Asking, Filtering):
    candidates: Count = CANDIDATES
    """How many items a recall model proposes, where the server has one."""


class SimilarRequest(Filtering):
    item: Id


class ExplainRequest(Asking):
    item: Id
    k: Count = DEFAULT_K
    """How many of the user's past items."""


class NewEvent(Message):
    user: FilledId
    item: FilledId
    clicked: StrictBool = True
    """If not, the item only counts as seen."""
    rating: Number | None = None
    """Where the dataset has ratings, this decides whether it is a click."""


class EventsRequest(Message):
    events: Annotated[list[NewEvent], Field(max_length=MOST_EVENTS)]
    """Oldest first."""


class NewItem(Message):
    id: FilledId
    attributes: Columns = {}
    """By column of the item table. One that is left out stays as it is, or blank."""
    image: File | None = None
    """A photo's file, in base64."""
    text: Text | None = None
    audio: File | None = None
    """A clip's file, in base64."""
    vectors: dict[Literal["image", "text", "audio"], list[Number]] = {}
    """In place of those three, where the dataset has ready vectors."""


class ItemsRequest(Message):
    items: Annotated[list[NewItem], Field(max_length=MOST_ITEMS)]


Place = Annotated[StrictStr, Field(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")]


class SwapRequest(Message):
    bundle: Place
    """A folder on the server's machine, or a run of its workspace."""
    recall: Place | None = None
    """Left out, any present recall model stays."""
    force: StrictBool = False
    """Swap even if the new model needs context that the present one doesn't."""


class PairsRequest(Message):
    left: Text
    """Such as a question."""
    right: Annotated[list[Text], Field(min_length=1, max_length=MOST_ITEMS)]
    """Its candidates."""


class FilesRequest(Message):
    files: Annotated[list[File], Field(min_length=1, max_length=MOST_ITEMS)]
    """Photos or clips, in base64."""
    k: Count = 5
    """How many of the likeliest classes."""
