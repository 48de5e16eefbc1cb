import resource
import signal

import numpy as np
import pytest
import torch

import eyecatch
from eyecatch import EyecatchError

QUICK = {"epochs": 2, "batch_size": 512}
LONG = {"epochs": 3, "batch_size": 128, "validate_every": 100, "patience": 9}


@pytest.fixture(scope="module")
def unbroken(registered_shop, trainer):
    return trainer.outcome(
        eyecatch.train(registered_shop, settings=LONG).run, registered_shop.workspace.root
    )


def test_a_seed_decides_everything_and_leaves_the_callers_state_alone(shop, trainer):
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    handler = signal.getsignal(signal.SIGINT)
    runs = [eyecatch.train(shop, seed=seed, settings=QUICK, threads=1).run for seed in (1, 1, 2)]
    first, again, other = map(trainer.outcome, runs)
    assert first == again
    assert first[0] != other[0]
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.get_num_threads() == threads
    assert signal.getsignal(signal.SIGINT) is handler


@pytest.mark.parametrize(
    ("sent", "state"),
    [(signal.SIGINT, "interrupted"), (signal.SIGTERM, "interrupted"), (signal.SIGKILL, "died")],
)
def test_a_stopped_run_resumes_to_the_same_end(shop, trainer, unbroken, sent, state):
    process = trainer.start("stopped", LONG)
    trainer.wait_for_step(process, "stopped", 130)
    assert eyecatch.open_run("stopped").record().state == "running"
    process.send_signal(sent)
    _, errors = process.communicate()
    assert eyecatch.open_run("stopped").record().state == state

    eyecatch.resume("stopped")
    assert trainer.outcome("stopped") == unbroken
    (resumed_at,) = eyecatch.open_run("stopped").record().resumed_at
    if sent != signal.SIGKILL:
        assert resumed_at >= 130
        assert process.returncode == 130
        assert "eyecatch resume stopped" in errors


def test_a_run_that_is_training_can_be_neither_resumed_nor_removed(shop, trainer):
    process = trainer.start("busy", {"batch_size": 8, "checkpoint_seconds": 0.2})
    try:
        trainer.wait_for_step(process, "busy", 10)
        for verb in (eyecatch.resume, eyecatch.remove_run):
            with pytest.raises(EyecatchError, match="still training"):
                verb("busy")
        assert eyecatch.open_run("busy").checkpoint.exists(), "long epochs have checkpoints too"
    finally:
        process.kill()
        process.communicate()


def test_training_stops_early_and_keeps_the_best_weights(shop, shop_files):
    result = eyecatch.train(shop, "din", settings={"epochs": 200, "batch_size": 256})
    curve = eyecatch.open_run(result.run).curves.read("valid/auc")
    assert result.epochs < 200
    assert result.steps == curve["step"][-1] > result.best_step
    assert curve[["step", "value"]][curve["value"].argmax()].tolist() == (
        result.best_step,
        result.valid.auc,
    )
    scorer = eyecatch.load_model(result.run).scorer
    assert scorer.measure(shop.valid, scorer.score(shop.valid)) == result.valid


def test_a_long_epoch_is_validated_on_the_way(shop):
    result = eyecatch.train(shop, "din", settings={"epochs": 1, "batch_size": 16})
    steps = eyecatch.open_run(result.run).curves.read("valid/auc")["step"]
    assert steps.tolist() == [600, 1200]


def test_a_diverging_run_fails_at_its_step_and_keeps_its_last_good_checkpoint(shop):
    settings = {"lr": 3e4, "validate_every": 1, "precision": "fp32"}
    with pytest.raises(EyecatchError, match=r"failed at step \d+"):
        eyecatch.train(shop, "din", name="wild", settings=settings)
    run = eyecatch.open_run("wild")
    assert run.record().state == "failed"
    assert run.checkpoint.exists()
    assert np.isfinite(eyecatch.load_model("wild").scorer.score(shop.test)).all()


def test_a_full_disk_is_a_clear_error_and_the_run_resumes(shop, trainer):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    process = trainer.start("cramped", QUICK, preexec_fn=limit_files)
    _, errors = process.communicate()
    assert process.returncode == 1
    assert "File too large" in errors
    assert "Traceback" not in errors
    assert eyecatch.resume("cramped").epochs == 2


def test_bf16_and_fp32_learn_alike(shop):
    exact, rounded = (
        eyecatch.train(shop, settings=QUICK | {"precision": precision}).valid
        for precision in ("fp32", "bf16")
    )
    assert exact.auc != rounded.auc
    assert exact.auc == pytest.approx(rounded.auc, abs=0.02)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_a_gpu_learns_as_the_cpu_does(shop):
    cpu, gpu = (
        eyecatch.train(shop, settings=QUICK | {"device": device, "precision": "fp32"})
        for device in ("cpu", "cuda")
    )
    assert gpu.test.auc == pytest.approx(cpu.test.auc, abs=0.01)
    scorer = eyecatch.load_model(gpu.run, device="cpu").scorer
    assert scorer.measure(shop.test, scorer.score(shop.test)).auc == pytest.approx(
        gpu.test.auc, 1e-4
    )


def test_a_refused_request_leaves_no_run(shop, add_log):
    plain = add_log({"x": range(100), "y": [0, 1] * 50}, label="y", numeric=["x"])
    with pytest.raises(EyecatchError, match="needs images"):
        eyecatch.train(plain, "dicm")
    with pytest.raises(EyecatchError, match="cuda:99"):
        eyecatch.train(shop, settings={"device": "cuda:99"})
    assert eyecatch.list_runs() == []
