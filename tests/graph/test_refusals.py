"""What can't be extracted is refused by its line, and never computed wrongly."""

import time

import pytest
import torch

from eyecatch import graph

STATE, WEIGHTS = {"scale": 1}, torch.ones(2)


@graph.host
def undeclared(x):
    return x + 1


@graph.host(out=graph.tensor(5))
def misdeclared(x):
    return x


@graph.host(out=graph.like(0))
def mutating(x):
    return x.add_(1)


@graph.host
def rescale():
    STATE["scale"] += 1


@graph.host
def reweigh():
    WEIGHTS.add_(1)


@graph.host(out=graph.like(0))
def scaled(x):
    return x * STATE["scale"] * WEIGHTS


@graph.host
def fill(values):
    values.append(1)


def unseen_value(x):
    STATE["scale"] = 5
    return scaled(x)


def unseen_tensor(x):
    WEIGHTS.add_(x)
    return scaled(x)


def filled(x):
    fill(values := [])
    return x * len(values)


def tried(x):
    try:
        return scaled(x)
    except KeyError:
        return x


def branch(x):
    if x.sum() > 0:
        return x
    return -x


def branch_on_a_number(x):
    return x if x.sum().item() > 0 else -x


def inside_cond(x):
    def talk(x):
        print(x)
        return x + 1

    return torch.cond(x.sum() > 0, talk, talk, (x,))


def inside_loop(x):
    return torch.while_loop(lambda x: x.sum() < 9, lambda x: (mutating(x),), (x,))


def unmarked(x):
    return x * time.time()


def unshaped(x):
    return x + undeclared(x)


def misshaped(x):
    return misdeclared(x) + 1


def mutated(x):
    return mutating(x)


def stale_value(x):
    rescale()
    return x * STATE["scale"]


def stale_tensor(x):
    reweigh()
    return x * WEIGHTS


@pytest.mark.parametrize(
    ("function", "line", "advice"),
    [
        (branch, "if x.sum() > 0:", "torch.where"),
        (branch_on_a_number, "x.sum().item() > 0", "torch.where"),
        (inside_cond, "print(x)", "inside torch.cond"),
        (inside_loop, "mutating(x)", "torch.while_loop"),
        (unmarked, "time.time()", "@graph.host"),
        (unshaped, "x + undeclared(x)", "out=graph.like(0)"),
        (misshaped, "misdeclared(x) + 1", "gave [2]"),
        (mutated, "@graph.host(out=graph.like(0))", "mutating changed a tensor"),
        (unseen_value, "return scaled(x)", "the graph changes a Python value"),
        (unseen_tensor, "return scaled(x)", "the graph changes a tensor"),
        (filled, "fill(values", "its copy of a list"),
        (tried, "return scaled(x)", "in a try"),
        (stale_value, "def stale_value", "changed a Python value"),
        (stale_tensor, "def stale_tensor", "changed a tensor"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_it_names_the_line_and_what_to_do(function, line, advice):
    with pytest.raises(graph.ExtractionError) as caught:
        graph.extract(function, fuse=False)(torch.ones(2))
    assert f"{__file__}, line " in str(caught.value)
    assert line in str(caught.value)
    assert advice in str(caught.value)


def test_a_change_is_found_in_a_version_that_has_a_twin_or_takes_any_number():
    @graph.extract(fuse=False)
    def step(x, change):
        if change:
            rescale()
        return x * STATE["scale"]

    for _ in range(3):
        with pytest.raises(graph.ExtractionError, match="a Python value"):
            step(torch.ones(1), True)
        assert step(torch.ones(1), False) == STATE["scale"]


def test_plain_compile_is_left_as_it_was():
    with pytest.raises(torch._dynamo.exc.Unsupported):
        torch.compile(lambda x: print(x), fullgraph=True, backend="eager")(torch.ones(1))
