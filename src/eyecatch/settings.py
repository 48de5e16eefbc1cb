"""The base of everything that a user configures."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from eyecatch.errors import EyecatchError, suggest


class Settings(BaseModel):
    """Immutable, typed settings. A field's docstring is its help text."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, Mapping):
            for key in values:
                if key not in cls.model_fields:
                    raise ValueError(f'unknown key "{key}".\n{suggest(key, cls.model_fields)}')
        return values

    @classmethod
    def parse(cls, values: Mapping[str, Any], place: str) -> Self:
        """Validate what the user wrote in `place`, such as a file's name."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, first["loc"]))
            if first["type"] == "value_error":
                problem = str(first["ctx"]["error"])
            elif first["type"] == "missing":
                problem = "this key is required."
            else:
                problem = f"{first['msg'].partition(', unable to')[0]}, but is {first['input']!r}."
            raise EyecatchError(": ".join(filter(None, [place, key, problem])), key=key) from None
