"""Generated programs do the same extracted as they do eagerly."""

import re
from contextlib import redirect_stdout
from io import StringIO

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from eyecatch import graph

STATEMENTS = [
    "{0} = ({1} @ {2}).tanh()",
    "{0} = {1} * {2}.sigmoid() + n",
    "{0} = {1} * 1; {0}[0].mul_(0.5)",
    "print('sum', {1}.sum().detach(), n)",
    "print(f'{{{1}.mean():.6f}} and {{{2}.max().item():.6f}}')",
    "host.note({1}, 'noted')",
    "{0} = host.blend({1})",
    "{0} = host.lend({1}, n) * {2}",
]
NAME = st.sampled_from("abc")
STATEMENT = st.builds(
    lambda text, *names: [text.format(*names)], st.sampled_from(STATEMENTS), NAME, NAME, NAME
)


def joined(parts):
    return [line for part in parts for line in part]


def loops(inner):
    bodies = st.lists(inner, min_size=1, max_size=3).map(joined)
    return bodies.map(lambda body: ["for _ in range(2):", *(f"    {line}" for line in body)])


PROGRAMS = st.lists(STATEMENT | loops(STATEMENT), min_size=4, max_size=7).map(joined)
NUMBER = r"-?\d+\.?\d*(?:e[+-]?\d+)?"


class Host:
    """Every result depends on all effects so far, and every effect is printed."""

    def __init__(self):
        self.memory = torch.zeros(3, 3, dtype=torch.float64)

    @graph.host
    def note(self, x, word):
        self.memory = self.memory.roll(1) / 2 + x.cos()
        print(word, self.memory.sum().item())

    @graph.host(out=graph.like(1))
    def blend(self, x):
        self.note(x, "blended")
        return self.memory

    @graph.host(
        out=graph.like(1),
        backward=lambda gradient, self, x, n: self.note(gradient + x, f"pushed {n}"),
    )
    def lend(self, x, n):
        return self.blend(x) + n


def outcome(lines, wrap):
    source = "\n    ".join(["def program(a, b, c, n):", *lines, "return a + b.sin() + c * c"])
    exec(source, names := {"host": Host()})
    program, generator, tensors = wrap(names["program"]), torch.Generator().manual_seed(0), []
    with redirect_stdout(StringIO()) as printed:
        for _ in range(2):
            inputs = [
                torch.randn(3, 3, generator=generator).double().requires_grad_() for _ in "abc"
            ]
            (result := program(*inputs, 2)).sum().backward()
            tensors += [
                result,
                *(torch.zeros_like(x) if x.grad is None else x.grad for x in inputs),
            ]
    text = printed.getvalue()
    return tensors, re.sub(NUMBER, "#", text), [float(each) for each in re.findall(NUMBER, text)]


def check(lines, fuse):
    # With no input that asks for a gradient among its results, there would be no backward pass.
    lines = ["keep = a", *lines, "a = a + keep"]
    tensors, words, numbers = outcome(lines, graph.extract(fuse=fuse))
    expected = outcome(lines, lambda program: program)
    assert words == expected[1]
    assert numbers == pytest.approx(expected[2], abs=2e-4)
    torch.testing.assert_close(tensors, expected[0])


@settings(max_examples=20)
@given(PROGRAMS)
def test_values_gradients_and_effects_agree(lines):
    check(lines, fuse=False)


@settings(max_examples=3)
@given(PROGRAMS)
def test_they_agree_when_fused_too(lines):
    check([each.format("a", "b", "c") for each in STATEMENTS[-2:]] + lines, fuse=True)
