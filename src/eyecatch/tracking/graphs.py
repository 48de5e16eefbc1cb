"""A model's graph, as a run stores it. `tracing` makes one."""

from pydantic import BaseModel, ConfigDict

INPUT, OUTPUT = "(input)", "(output)"


class _Record(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)


class Use(_Record):
    """One call of a module."""

    inputs: list[list[int]]
    """The shape of each tensor."""
    outputs: list[list[int]]


class Node(_Record):
    """A module, once, however often it is called and however many names it has."""

    name: str
    """Its path in the model, such as `top.0`. The model's own is empty."""
    kind: str
    parent: str | None
    parameters: int
    """With those of its children, each counted once."""
    uses: list[Use] = []


class Graph(_Record):
    """Modules, and which feed which."""

    nodes: list[Node]
    edges: list[tuple[str, str]]
    """Between modules that called no other, from `INPUT` and to `OUTPUT`."""
