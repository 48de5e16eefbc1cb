"""What can't be extracted, said with its source line and what to do."""

import re
import sysconfig
from pathlib import Path

import torch
from torch._dynamo import exc

from eyecatch.errors import EyecatchError
from eyecatch.graph.sites import Place

OURS = (str(Path(__file__).parent), str(Path(torch.__file__).parent))
PYTHON = sysconfig.get_path("stdlib")
MARK = "If it must stay in Python, move it into a function that is marked @graph.host."
KNOWN = {
    r"data-dependent (jump|branching|expression)|Could not guard on data": (
        "Python can't branch or loop on a tensor's value, which isn't known until the graph runs",
        "Use torch.where, torch.cond or torch.while_loop, or decide in a @graph.host function.",
    ),
    r"recompile_limit|Hard failure due to fullgraph": (
        "it has been compiled too often, since a Python value that it reads keeps changing",
        "Pass that value as a tensor, or read it in a @graph.host function.",
    ),
    r"trace_autograd_ops": (
        "a backward pass can't be inside the graph",
        "Return the loss, and call backward() on that. It is compiled too.",
    ),
    r"sourceless variable Later": (
        "text that is made of tensors can only be printed, logged or given to a host function",
        "Return the tensors, and format them outside.",
    ),
    r"InvalidCxxCompiler|No working C\+\+ compiler": (
        "fusing a graph needs a C++ compiler, and there is none",
        "Install one, such as g++, or use graph.extract(..., fuse=False).",
    ),
}


class ExtractionError(EyecatchError):
    """Code that can't run as one graph with the result that it has eagerly."""

    @classmethod
    def at(cls, place: Place, cause: str, fix: str) -> "ExtractionError":
        return cls(f"{place.file}, line {place.line}: {cause}.\n    {place.text}", fix)


def is_users(file: str) -> bool:
    in_python = file.startswith((PYTHON, "<frozen")) and "site-packages" not in file
    return not (in_python or file.startswith(OURS))


def refusal(error: Exception, fallback: Place) -> ExtractionError:
    """Put a failure of the compiler in the user's terms."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ExtractionError):
            # Dynamo adds its own stack to the text.
            return ExtractionError(str(cause).partition("\n\nfrom user code")[0])
        cause = cause.__cause__ or cause.__context__
    stack = [frame for frame in exc.get_real_stack(error) or () if is_users(frame.filename)]
    place = Place(stack[-1].filename, stack[-1].lineno or 0, stack[-1].name) if stack else fallback
    text = f"{type(error).__name__} {error}"
    for pattern, (problem, fix) in KNOWN.items():
        if re.search(pattern, text, re.IGNORECASE):
            return ExtractionError.at(place, problem, fix)
    found = re.search(r"Explanation: (.+)|got (\w*Error\(.*)", text)
    gist = (found[1] or found[2]) if found else str(error).strip().partition("\n")[0]
    return ExtractionError.at(place, f"this can't be part of a graph: {gist.rstrip('.')}", MARK)


def is_own_error(error: Exception) -> bool:
    """Whether the traced code raised as it would have eagerly: by `raise`, or by its shapes."""
    text = str(error)
    return "Observed exception" in text or ("with fake tensors" in text and "data-dep" not in text)
