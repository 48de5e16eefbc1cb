"""An extracted function does what it does eagerly, as one graph."""

import copy
import logging
import os
import subprocess
import sys
import threading
import traceback

import pytest
import torch
from torch import nn

from eyecatch import graph

quick = graph.extract(fuse=False)


@graph.host(out=graph.like(0))
def doubled(x):
    return x.numpy() * 2


def test_prints_of_every_usual_kind_read_as_they_do_eagerly(capsys):
    def step(x, name, i, rate=0.5):
        h = x * 2
        before = f"{h!r} was"
        listed, formatted = f"{[h]}", "{}".format(h)  # noqa: UP032
        h.add_(1)
        print([h], listed, formatted, "%s: %.1f" % (name, h[0]), "at " + str(i), h.tolist())  # noqa: UP031
        print(", ".join(f"{each:.1f}" for each in h), h.numpy())
        print(before, h, h.shape, sep=" | ", end="!\n")
        print(f"{name} {i:03} {rate:.2f}: {h.sum():.3f} {h.max().item():.1e} {{x}} {len(h)}")
        print({"mean": h.mean(), "parts": [h[0], (h[1], 2)]}, str(h), "{:.1f}".format(h[0]))  # noqa: UP032
        print(h.argmax().item(), float(h[0]) * 10, (h[0] > 0).item(), i, file=sys.stderr)
        print()
        return h

    extracted = quick(step)
    for i in range(3):
        given = torch.randn(3), f"run-{i}", i
        expected, printed = step(*given, rate=i / 7), capsys.readouterr()
        torch.testing.assert_close(extracted(*given, rate=i / 7), expected)
        assert capsys.readouterr() == printed
    assert extracted.program.graphs == 1


def test_logs_keep_their_level_and_their_line(caplog):
    logger = logging.getLogger("shop")

    def step(x):
        logger.debug("hidden %s", x)
        logger.warning("sum %.1f", x.sum())
        logging.error(f"max {x.max():.1f}")
        logger.log(logging.INFO, "done")
        return x + 1

    caplog.set_level(logging.INFO)
    for function in (step, quick(step)):
        function(torch.ones(2))
    records = [(r.name, r.levelno, r.lineno, r.funcName, r.getMessage()) for r in caplog.records]
    assert records[:3] == records[3:]
    assert len(records) == 6


def test_host_values_change_and_the_graph_stays_one():
    class Counter:
        count = 0

        @graph.host(out=(graph.tensor(), graph.like("x", torch.int64)))
        def next(self, seen, *, x):
            self.count += 1
            seen.append(self.count)
            return self.count, x.long()

    counter, seen = Counter(), []

    @quick
    def step(x):
        first, whole = counter.next(seen, x=x)
        return first * 10 + counter.next(seen, x=x)[0] + whole

    assert [step(torch.tensor(0.5)).item() for _ in range(3)] == [12, 34, 56]
    assert seen == [1, 2, 3, 4, 5, 6]
    assert step.program.graphs == 1


def test_the_graph_computes_on_while_the_host_works():
    """The host can only answer once the graph has got past a later line."""
    passed = threading.Event()

    @torch.library.custom_op("test::signal", mutates_args=())
    def signal(x: torch.Tensor) -> torch.Tensor:
        passed.set()
        return x.clone()

    signal.register_fake(torch.empty_like)

    @graph.host(out=graph.like(0))
    def slow(x):
        return x * passed.wait(20)

    @graph.extract
    def step(x, w):
        answer = slow(x) + 1
        return answer @ w + signal(x @ w)

    torch.testing.assert_close(step(torch.ones(2, 2), torch.eye(2)), torch.full((2, 2), 3.0))


def test_a_host_exception_reaches_the_caller_and_later_effects_never_happen(capsys):
    @graph.host
    def check(x):
        if x.sum() < 0:
            raise KeyError("negative")

    @quick
    def step(x):
        print("before")
        check(x)
        print("after")
        return doubled(x)

    with pytest.raises(KeyError, match="negative") as caught:
        step(-torch.ones(2))
    assert "check" in [frame.name for frame in traceback.extract_tb(caught.value.__traceback__)]
    assert capsys.readouterr().out == "before\n"
    assert step(torch.ones(2)).tolist() == [2, 2]


@pytest.mark.parametrize("fuse", [False, True])
def test_gradients_go_back_to_the_host_in_reverse_order(fuse):
    table, pushed = torch.randn(6, 3), []

    def push(gradient, ids, name):
        if name == "bad":
            raise KeyError(name)
        pushed.append((name, ids.tolist(), gradient.sum().item()))

    @graph.host(out=lambda ids, name: graph.tensor(len(ids), 3), backward=push)
    def rows(ids, name):
        return table[ids]

    def step(ids, w, name):
        one, _, other = rows(ids, name), rows(ids, "unused"), rows(ids + 1, "other")
        return (one * w).sum() + (other * doubled(w)).square().sum()

    results, extracted = [], graph.extract(step, fuse=fuse)
    for function in (step, extracted):
        w = torch.ones(3, requires_grad=True)
        losses = [
            function(torch.tensor(ids), w, name) for ids, name in (([0, 2], "a"), ([1, 3], "b"))
        ]
        assert not pushed
        for loss in losses:
            loss.backward()
        results.append((w.grad, [each[:2] for each in pushed], [each[2] for each in pushed]))
        pushed.clear()
    assert (
        results[0][1]
        == results[1][1]
        == [("other", [1, 3]), ("a", [0, 2]), ("other", [2, 4]), ("b", [1, 3])]
    )
    torch.testing.assert_close(results[0][::2], results[1][::2], rtol=1e-5, atol=1e-5)
    with pytest.raises(KeyError, match="bad"):
        extracted(torch.tensor([0, 1]), w, "bad").backward()


def test_only_a_whole_backward_pass_through_a_result_pushes_it():
    pushed = []
    rows = graph.host(out=graph.like(0), backward=lambda gradient, x: pushed.append(x.item()))(
        lambda x: x
    )

    def step(x, w):
        return rows(x) * w, rows(x + 1) * w

    for function in (step, quick(step)):
        x, w = torch.ones(()), torch.ones((), requires_grad=True)
        used, _ = function(x, w)
        x.add_(5)
        assert torch.autograd.grad(used, w, retain_graph=True) == (1,)
        assert not pushed
        used.backward()
        assert pushed == [1]
        pushed.clear()


def test_the_host_has_the_callers_modes_and_on_request_its_thread():
    seen, kept = [], [torch.ones(1)]

    @graph.host(overlap=False)
    def here(x, kept):
        seen.append(threading.get_ident())
        kept.append(x)

    @graph.host
    def anywhere():
        seen.append((torch.is_grad_enabled(), torch.is_autocast_enabled("cpu")))

    def step(x):
        with torch.no_grad(), torch.autocast("cpu"):
            anywhere()
        here(x, kept)
        anywhere()

    for function in (step, quick(step)):
        function(torch.ones(1))
    assert seen == [(False, True), threading.get_ident(), (True, False)] * 2
    assert len(kept) == 3


def test_an_error_of_the_code_itself_keeps_its_type_and_its_place_among_the_effects(capsys):
    @quick
    def step(x):
        print("before")
        if len(x) != 2:
            raise ValueError("bad size")
        factor = torch.linalg.cholesky(x)
        print("after")
        return factor

    for given, error in ((torch.eye(3), ValueError), (-torch.eye(2), torch.linalg.LinAlgError)):
        with pytest.raises(error):
            step(given)
        assert capsys.readouterr().out == "before\n"


class Talking(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(0.5))

    def forward(self, x):
        h = self.layers(x)
        print(f"rows {len(h)}, mean {h.mean():.3f}")
        return h + doubled(h)


def test_a_module_keeps_its_weights_its_statistics_and_its_random_draws(capsys):
    plain = Talking()
    inner = copy.deepcopy(plain)
    extracted, outcomes = graph.extract(inner, fuse=False), []
    for module, own in ((plain, plain), (extracted, inner)):
        torch.manual_seed(0)
        outputs = [module(torch.randn(rows, 3)) for rows in (5, 6, 7)]
        sum(each.square().sum() for each in outputs).backward()
        outcomes.append((outputs, own.state_dict(), [p.grad for p in module.parameters()]))
    torch.testing.assert_close(*outcomes, rtol=1e-4, atol=1e-4)
    lines = capsys.readouterr().out.splitlines()
    assert lines[:3] == lines[3:]
    assert copy.deepcopy(extracted).module is not inner


def test_extracted_functions_nest_and_take_turns_from_threads():
    inner = quick(lambda x: doubled(x) + 1)
    on_host = graph.host(out=graph.like(0))(lambda x: inner(x))
    outer, results = quick(lambda x: on_host(inner(x))), {}
    outer(torch.tensor(0.0))

    def work(n):
        results[n] = [outer(torch.tensor(float(n))).item() for _ in range(20)]

    threads = [threading.Thread(target=work, args=(n,)) for n in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {n: [4 * n + 3] * 20 for n in range(3)}


def test_the_switch_runs_plain_python():
    @graph.extract
    def step(x):
        return doubled(x) if x.sum() > 0 else x

    with graph.eager():
        assert step(torch.ones(1)).item() == 2
    assert step.program.graphs == 0


def test_explain_shows_each_send_and_receive_and_runs_nothing(capsys):
    @graph.extract
    def step(x, w):
        later = doubled(x)
        h = x @ w
        print(h)
        return h + later

    graph.explain(step, torch.ones(2, 3), torch.ones(3, 3))
    _, *lines = capsys.readouterr().out.splitlines()
    first = step.__wrapped__.__code__.co_firstlineno + 2
    expected = [(0, "doubled(x)"), (1, "= mm("), (2, "print(h)"), (0, "receive #1"), (3, "= add(")]
    assert len(lines) == len(expected)
    for line, (offset, text) in zip(lines, expected, strict=True):
        assert line.startswith(f"test_extract.py:{first + offset}")
        assert text in line


def test_a_second_process_starts_from_the_compile_cache(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import torch\n"
        "from torch._dynamo.utils import counters\n"
        "from eyecatch import graph\n"
        "twice = graph.host(out=graph.like(0))(lambda x: x * 2)\n"
        "@graph.extract\n"
        "def step(x):\n"
        "    print(x @ x)\n"
        "    return twice(x) @ x\n"
        "print(step(torch.ones(1, 1)).item(), counters['inductor']['fxgraph_cache_hit'])\n"
    )
    environment = os.environ | {"TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "cache")}
    printed = [
        subprocess.check_output([sys.executable, script], env=environment, text=True)
        for _ in range(2)
    ]
    assert printed == [f"tensor([[1.]])\n2.0 {hits}\n" for hits in (0, 1)]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_the_graph_runs_on_a_gpu_and_the_host_on_the_cpu():
    step = graph.extract(lambda x: doubled(x @ x) + 1)
    assert step(torch.eye(2, device="cuda")).tolist() == [[3, 1], [1, 3]]
