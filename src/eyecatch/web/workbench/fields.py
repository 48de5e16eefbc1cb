"""A form's fields, made from the classes that describe what a user configures."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from eyecatch.formatting import setting
from eyecatch.settings import Settings


@dataclass(frozen=True)
class Field:
    key: str
    help: str
    default: str
    """As it would be typed. Blank where there is none, or where models differ in it."""
    choices: tuple[str, ...]
    is_list: bool
    """Whether one value has commas in it."""


def fields_of(classes: Sequence[type[Settings]], keys: Iterable[str] | None = None) -> list[Field]:
    """Describe some of the settings, or else all that the classes share."""
    first, *others = (each.model_fields for each in classes)
    shared = [key for key in keys or first if all(key in each for each in others)]
    return [_field(key, [each[key] for each in (first, *others)]) for key in shared]


def _field(key: str, infos: list[FieldInfo]) -> Field:
    info, defaults = (
        infos[0],
        {setting(each.get_default(call_default_factory=True)) for each in infos},
    )
    choices = get_args(info.annotation) if get_origin(info.annotation) is Literal else ()
    return Field(
        key=key,
        help=(info.description or "").replace("`", ""),
        default=defaults.pop() if len(defaults) == 1 else "",
        choices=("true", "false") if info.annotation is bool else choices,
        is_list=_has_tuple(info.annotation),
    )


def _has_tuple(kind: object) -> bool:
    return get_origin(kind) is tuple or any(map(_has_tuple, get_args(kind)))
