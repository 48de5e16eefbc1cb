"""Messages between two ranks: plain values and tensors, and never a pickle."""

import json
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist
from safetensors.torch import load, save
from torch import Tensor

from eyecatch.errors import EyecatchError


@dataclass(frozen=True)
class Wire:
    """One end. Tensors travel from the CPU, so the default group needs gloo."""

    rank: int
    """Of the other end."""

    def __post_init__(self) -> None:
        if not dist.is_initialized():
            raise EyecatchError(
                "there is no other rank to talk to.",
                'Call torch.distributed.init_process_group("gloo") on both first.',
            )

    def send(self, *message: Any) -> None:
        tensors: dict[str, Tensor] = {}
        head = json.dumps(outline(message, tensors)).encode()
        content = bytearray(head + save(tensors))
        dist.send(torch.tensor([len(head), len(content)]), self.rank)
        dist.send(torch.frombuffer(content, dtype=torch.uint8), self.rank)

    def receive(self) -> Any:
        dist.recv(sizes := torch.zeros(2, dtype=torch.int64), self.rank)
        border, size = sizes.tolist()
        dist.recv(received := torch.empty(size, dtype=torch.uint8), self.rank)
        content = received.numpy()
        return _filled(json.loads(content[:border].tobytes()), load(content[border:].tobytes()))


def outline(value: Any, tensors: dict[str, Tensor]) -> Any:
    """Return a value as JSON can hold it, with its tensors put aside."""
    if isinstance(value, Tensor):
        name = str(len(tensors))
        tensors[name] = value.detach().to("cpu", memory_format=torch.contiguous_format, copy=True)
        return ["tensor", name]
    if isinstance(value, list | tuple | dict):
        kind = next(each for each in (list, tuple, dict) if isinstance(value, each))
        parts = value.items() if isinstance(value, dict) else value
        return [kind.__name__, [outline(part, tensors) for part in parts]]
    if isinstance(value, str | int | float | None):
        return value
    raise EyecatchError(
        f"a {type(value).__name__} can't be sent to another process.",
        "Use tensors, numbers and text, in lists, tuples and dicts. Make a host method a function.",
    )


def _filled(outline: Any, tensors: dict[str, Tensor]) -> Any:
    if not isinstance(outline, list):
        return outline
    kind, parts = outline
    if kind == "tensor":
        return tensors[parts]
    kinds: dict[str, Any] = {"list": list, "tuple": tuple, "dict": dict}
    return kinds[kind](_filled(part, tensors) for part in parts)
