"""Reading a page's address."""

from typing import TypeVar, get_origin

from pydantic import BaseModel, Field
from starlette.datastructures import QueryParams

Model = TypeVar("Model", bound=BaseModel)


class Subject(BaseModel):
    """What a page is about, and which part of a long list it shows."""

    name: str = ""
    id: int = 0
    search: str = ""
    page: int = Field(1, ge=1, le=10**9)


def read(kind: type[Model], query: QueryParams) -> Model:
    """A field that is left blank has its default."""
    values = {
        key: query.getlist(key) if get_origin(field.annotation) is list else query[key]
        for key, field in kind.model_fields.items()
        if query.get(key)
    }
    return kind.model_validate(values)
