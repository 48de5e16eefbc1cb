"""The graph program and the host program, side by side."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from rich.console import Console
from rich.table import Table
from torch import Tensor
from torch.fx import GraphModule, Node

from eyecatch.graph import ops
from eyecatch.graph.extracting import Program, unfused
from eyecatch.graph.refusals import is_users
from eyecatch.graph.sites import Place

Row = tuple[str, str, str, str]


class _Traced(Exception):
    """Ends a call once its graph is known, before anything has run."""


def explain(function: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
    """Print the two programs that a function has for some arguments. Neither is run."""
    if owner := getattr(function, "__self__", None):
        function, args = function.__func__, (owner, *args)  # type: ignore[attr-defined]
    rows: list[Row] = []

    def compiler(graph: GraphModule, inputs: list[Any]) -> Callable[..., Any]:
        unfused(lambda ordered: rows.extend([] if rows else _rows(ordered, program)))(graph, inputs)

        def stop(*given: Any) -> None:
            raise _Traced

        return stop

    program = Program(function, compiler, runs=False)
    with suppress(_Traced):
        program(*args, **kwargs)
    table = Table("line", "graph program", "", "host program", box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    console = Console(markup=False, highlight=False, emoji=False, width=200)
    with console.capture() as captured:
        console.print(table)
    print(*map(str.rstrip, captured.get().splitlines()), sep="\n")


def _rows(graph: GraphModule, program: Program) -> Iterator[Row]:
    names, sends = dict[Node, str](), dict[Node, int]()

    def name(value: Any) -> str:
        if isinstance(value, Node):
            return names.setdefault(value, f"%{len(set(names.values()))}")
        return f"[{', '.join(map(name, value))}]" if isinstance(value, list | tuple) else str(value)

    nodes: list[Any] = list(graph.graph.nodes)
    for node in nodes:
        if node.target is ops.send:
            site, sends[node] = program.sites[node.args[1]], len(sends) + 1
            sent = f"send #{sends[node]} {name(node.args[2])}"
            yield str(site.place), sent, "->", f"#{sends[node]} {site.name}: {site.place.text}"
        elif node.target in ops.RECEIVES:
            site, number = program.sites[node.args[0].args[1]], sends[node.args[0]]
            back = ", and later takes its gradient" * (node.target is ops.borrow)
            yield (
                str(site.place),
                f"{name(node)} = receive #{number}{_shape(node)}",
                "<-",
                f"#{number} answers{back}",
            )
        elif node.op == "call_function":
            operation = node.target.__name__.partition(".")[0]
            if operation in ("detach", "alias") or (
                operation == "getitem" and node.args[0].target is ops.borrow
            ):
                names[node] = name(node.args[0])
                continue
            given = ", ".join(map(name, node.args))
            yield _line(node), f"{name(node)} = {operation}({given}){_shape(node)}", "", ""


def _shape(node: Node) -> str:
    value = node.meta.get("val")
    value = value[0] if isinstance(value, list | tuple) and value else value
    return (
        f"  {str(value.dtype).removeprefix('torch.')}{list(value.shape)}"
        if isinstance(value, Tensor)
        else ""
    )


def _line(node: Node) -> str:
    frames = re.findall(r'File "(.*)", line (\d+), in (.*)', node.meta.get("stack_trace") or "")
    places = [Place(file, int(line), function) for file, line, function in frames if is_users(file)]
    return str(places[-1]) if places else ""
