"""A script's settings, made fit to store and to show."""

import math
import re
from collections.abc import Mapping
from typing import Any

from pydantic_core import to_jsonable_python

SECRET = re.compile(
    r"secret|passw(?:or)?d|credential|(?:^|[_.-])(?:token|(?:api|access|private)[_-]?key)$",
    re.IGNORECASE,
)
PASSWORD_IN_URL = re.compile(r"(?<=://)([^\s:/@]*):[^\s/]*@")


def plain_settings(values: Any) -> dict[str, Any]:
    """Take a mapping, a namespace or a dataclass to JSON's types, nested keys under dotted names.

    Runs are made to be shown and shared, so secrets are left out.
    """
    plain: dict[str, Any] = {}
    for key, given in (values if isinstance(values, Mapping) else vars(values)).items():
        if SECRET.search(str(key)):
            continue
        value = to_jsonable_python(
            given, fallback=_unknown, bytes_mode="hex", inf_nan_mode="constants"
        )
        if isinstance(value, dict):
            plain |= {f"{key}.{inner}": each for inner, each in plain_settings(value).items()}
        else:
            plain[str(key)] = _plain(value)
    return plain


def _unknown(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _plain(value: Any) -> Any:
    match value:
        case list():
            return [_plain(each) for each in value]
        case dict():
            return plain_settings(value)
        case str():
            # A file's name may hold bytes that are no text, and JSON has no way to write those.
            return PASSWORD_IN_URL.sub(r"\1:***@", value.encode(errors="replace").decode())
        case float() if not math.isfinite(value):
            return str(value)
    return value
