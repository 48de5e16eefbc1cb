"""Whatever goes wrong in a JSON API, as a refusal that names the cause."""

import re
from functools import partial
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from eyecatch.errors import EyecatchError
from eyecatch.web.checks import refusal

UNION_MEMBER = re.compile(r"^constrained-|^(list|function-\w+)\[|^Bounds$")


class Refusal(BaseModel):
    error: str
    """Names the field, the cause and the fix."""
    key: str | None = None
    """The field at fault, where that is known."""


def handlers(about_the_disk: str) -> dict[Any, Any]:
    """Return an application's exception handlers."""
    kinds = EyecatchError, OSError, RequestValidationError, HTTPException
    return dict.fromkeys(kinds, partial(_refuse, about_the_disk))


async def _refuse(about_the_disk: str, request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail, dict(error.headers or {}))
    if isinstance(error, OSError):
        return refusal(507, f"{error}. {about_the_disk}")
    if isinstance(error, RequestValidationError):
        # Of a union's complaints, that about the deepest place is of the member that was meant.
        first = max(error.errors()[:10], key=lambda each: len(each["loc"]))
        # A union adds its members' names to the place, and broken JSON its position.
        words = [str(word) for word in first["loc"][1:] if not UNION_MEMBER.search(str(word))]
        if first["type"] == "json_invalid" or isinstance(first.get("input"), bytes):
            return refusal(400, "body: send JSON, with the header Content-Type: application/json.")
        key = ".".join(words)[:200]
        return refusal(422, f"{key or 'body'}: {first['msg']}.", key=key)
    return refusal(422, str(error).replace("\n", " "), key=getattr(error, "key", ""))
