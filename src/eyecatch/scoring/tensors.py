"""Named tensors, and the files that hold them."""

from collections.abc import Mapping
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import save_file
from torch import Tensor

from eyecatch.workspace import replacing


def with_prefix(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {prefix + name: tensor for name, tensor in tensors.items()}


def under_prefix(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Undo `with_prefix`, leaving out all other names."""
    return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}


def save_tensors(
    path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str] | None = None
) -> None:
    """Replace a safetensors file in one step, so that a kill leaves the one before."""
    with replacing(path) as draft:
        try:
            save_file(dict(tensors), draft, metadata)
        except SafetensorError as error:
            raise OSError(f"{path}: {error}") from error
        # safetensors makes its file private, which would shut colleagues out of a workspace.
        draft.chmod(path.parent.stat().st_mode & 0o666)
