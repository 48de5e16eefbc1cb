"""Training on several ranks of one machine."""

import random
import signal
import time

import numpy as np
import psutil
import pytest

import eyecatch
from eyecatch import EyecatchError

EXACT = {"precision": "fp32", "device": "cpu"}
LONG = EXACT | {
    "epochs": 3,
    "batch_size": 256,
    "validate_every": 40,
    "patience": 9,
    "checkpoint_seconds": 0.2,
}


def losses(result):
    return eyecatch.open_run(result.run).curves.read("train/loss")["value"]


def test_any_number_of_ranks_learns_the_same(shop):
    # Validating at every step also logs every step's loss.
    settings = EXACT | {"batch_size": 400, "max_steps": 50, "validate_every": 1}
    one, *others = (eyecatch.train(shop, settings=settings, ranks=n) for n in (1, 2, 3))
    assert len(losses(one)) == 50
    for ranks, many in enumerate(others, 2):
        np.testing.assert_allclose(losses(many), losses(one), atol=1e-4, rtol=0)
        assert many.test.model_dump() == pytest.approx(one.test.model_dump(), abs=1e-4)

        scorer = eyecatch.load_model(many.run).scorer
        alone = scorer.measure(shop.test, scorer.score(shop.test))
        assert alone.model_dump() == pytest.approx(many.test.model_dump(), abs=1e-6)
        assert len(list(eyecatch.open_run(many.run).folder.glob("*.safetensors"))) == ranks

        traffic, whole = many.traffic, one.traffic.held[0]
        assert traffic.images_embedded == one.traffic.images_embedded
        assert sum(held.tables for held in traffic.held) == whole.tables
        for held in traffic.held:
            assert held.raw_features == pytest.approx(whole.raw_features / ranks, rel=0.02)
        there_and_back = traffic.images_fetched * 32 * 4 * 2
        assert traffic.sent["tower outputs"] == pytest.approx(there_and_back, rel=0.01)
    assert one.traffic.sent == {}


def test_a_rank_may_have_no_ids_to_serve_and_no_rows(add_log, shop_files, tmp_path):
    # With one product, rank 2 owns no image and no id. The last batch is a single row.
    product = next((shop_files / "photos").rglob("*.*"))
    rows = np.arange(41)
    log = {"item": product.stem, "photo": product, "x": rows % 5, "clicked": rows % 3 % 2}
    items = {"path": str(tmp_path / "log.csv"), "image_column": "photo"}
    dataset = add_log(log, items=items, item="item", label="clicked", numeric=["x"])
    assert (len(dataset.train), dataset.featurizer.items.size) == (33, 2)
    settings = EXACT | {"batch_size": 8, "epochs": 10, "validate_every": 1}
    one, three = (eyecatch.train(dataset, settings=settings, ranks=n) for n in (1, 3))
    assert three.traffic.held[2].model_dump() == {"raw_features": 0, "tables": 0}
    assert len(losses(one)) == 50
    np.testing.assert_allclose(losses(three), losses(one), atol=1e-4, rtol=0)
    assert three.test.rows == len(dataset.test)


@pytest.fixture(scope="module")
def unbroken(registered_shop, trainer):
    result = eyecatch.train(registered_shop, settings=LONG, ranks=2)
    return trainer.outcome(result.run, registered_shop.workspace.root)


@pytest.fixture
def started(shop, trainer, request):
    """A run on two ranks, at a random step, and its ranks' processes."""
    process = trainer.start("cut", LONG, "--ranks", "2", "--timeout", "3")
    trainer.wait_for_step(process, "cut", 50)
    time.sleep(random.Random(request.node.name).uniform(0, 0.3))
    ranks = sorted(process.children(), key=lambda child: child.cmdline()[-1])
    yield process, ranks
    for each in trainer.survivors([process, *ranks]):
        each.kill()


@pytest.mark.parametrize(
    ("victim", "sent", "status", "message"),
    [
        (0, signal.SIGKILL, 1, "error: rank 0 was killed by SIGKILL"),
        (1, signal.SIGSTOP, 1, "froze or was cut off: no sign for 3 s"),
        (None, signal.SIGINT, 130, "with nothing lost"),
    ],
)
def test_all_ranks_end_together_and_resume_to_the_same_end(
    started, trainer, unbroken, victim, sent, status, message
):
    process, ranks = started
    (process if victim is None else ranks[victim]).send_signal(sent)
    _, errors = process.communicate(timeout=60)
    assert process.returncode == status
    assert errors.count(message) == errors.count("eyecatch resume cut") == 1
    assert "Traceback" not in errors
    assert trainer.survivors(ranks) == []

    eyecatch.resume("cut")
    assert trainer.outcome("cut") == unbroken
    assert not list(eyecatch.open_run("cut").folder.glob("checkpoint*"))


def test_ranks_listen_on_loopback_follow_their_command_and_resume_on_other_numbers(
    started, trainer, unbroken
):
    process, ranks = started
    sockets = [each for rank in ranks for each in rank.net_connections()]
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
    process.send_signal(signal.SIGTSTP)
    time.sleep(4)
    assert {each.status() for each in (process, *ranks)} == {psutil.STATUS_STOPPED}
    process.send_signal(signal.SIGCONT)
    reached = eyecatch.open_run("cut").curves.read("train/loss")["step"][-1]
    trainer.wait_for_step(process, "cut", reached + 10)
    process.kill()
    psutil.wait_procs(ranks, timeout=10)
    assert trainer.survivors(ranks) == []
    record = eyecatch.open_run("cut").record()
    assert (record.state, "was killed" in record.error) == ("failed", True)

    result = eyecatch.resume("cut", ranks=3)
    assert eyecatch.open_run("cut").record().resumed_at[0] > 0
    assert result.test.model_dump() == pytest.approx(unbroken[0]["test"], abs=5e-3)


def test_a_mistake_on_the_ranks_is_one_error_and_leaves_no_run(shop, add_log):
    plain = add_log({"x": range(100), "y": [0, 1] * 50}, label="y", numeric=["x"])
    with pytest.raises(EyecatchError, match="needs images") as refusal:
        eyecatch.train(plain, "dicm", ranks=2)
    assert refusal.value.status == 2
    for options in ({"ranks": 0}, {"ranks": 2, "timeout": 0}, {"ranks": 2, "model": "dim"}):
        with pytest.raises(EyecatchError):
            eyecatch.train(shop, **options)
    assert eyecatch.list_runs() == []
