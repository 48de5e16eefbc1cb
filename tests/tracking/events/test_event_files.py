"""Event files, against TensorBoard's own reader and messages."""

import numpy as np
import pytest
from tensorboard.backend.event_processing import event_accumulator, plugin_event_accumulator
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter
from tensorboard.util.tensor_util import make_ndarray, make_tensor_proto

import eyecatch


def write(path, events):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        for step, value in events:
            event = Event(step=step, wall_time=100 + step, summary={"value": [value]})
            RecordWriter(file).write(event.SerializeToString())
    return path


def losses(points):
    return [(step, {"tag": "loss", "simple_value": value}) for step, value in points]


def points(run, metric):
    return [(step, value) for step, _, value in run.curves.read(metric).tolist()]


@pytest.mark.parametrize("name", ["tf1-regression", "pytorch-lightning", "tf2-keras-imdb"])
def test_real_files_give_what_tensorboard_reads(real_data, name):
    run = eyecatch.import_run(real_data / "tfevents" / name, "real")
    expected = {"scalars": {}, "histograms": {}}
    for path in (real_data / "tfevents" / name).rglob("*tfevents*"):
        prefix = {"train": "train/", "validation": "valid/"}.get(path.parent.name, "")
        board = plugin_event_accumulator.EventAccumulator(str(path), {"tensors": 0}).Reload()
        for tag in board.Tags()["tensors"]:
            kind = expected.get(board.SummaryMetadata(tag).plugin_data.plugin_name, {})
            kind[prefix + tag] = list({e.step: e for e in board.Tensors(tag)}.values())
    assert run.curves.metrics() == sorted(expected["scalars"])
    assert run.histograms.names() == sorted(expected["histograms"])
    for metric, events in expected["scalars"].items():
        theirs = [(e.step, e.wall_time, make_ndarray(e.tensor_proto).item()) for e in events]
        np.testing.assert_array_equal(run.curves.read(metric).tolist(), theirs)
    for metric, events in expected["histograms"].items():
        for ours, event in zip(run.histograms.read(metric), events, strict=True):
            assert (ours.step, ours.time) == (event.step, event.wall_time)
            bins = np.stack([ours.edges[:-1], ours.edges[1:], ours.counts], 1)
            np.testing.assert_allclose(bins, make_ndarray(event.tensor_proto), rtol=1e-6)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int64])
def test_only_the_first_tensor_of_a_tag_needs_its_plugin(tmp_path, dtype):
    tensor = {"tag": "loss", "tensor": make_tensor_proto(np.array(3, dtype))}
    first = tensor | {"metadata": {"plugin_data": {"plugin_name": "scalars"}}}
    write(tmp_path / "tb/validation/events.out.tfevents.1.a", [(0, first), (1, tensor)])
    assert points(eyecatch.import_run(tmp_path / "tb", "a"), "valid/loss") == [(0, 3), (1, 3)]


def test_a_restart_supersedes_the_steps_that_it_repeats(tmp_path):
    spread = {"tag": "w", "histo": {"min": 0, "max": 1, "bucket_limit": [1], "bucket": [5]}}
    for made, steps in [(1, [1, 2, 3]), (2, [2])]:
        events = losses((step, made) for step in steps) + [(step, spread) for step in steps]
        write(tmp_path / f"tb/events.out.tfevents.{made}.a", events)
    run = eyecatch.import_run(tmp_path / "tb", "a")
    assert points(run, "loss") == [(1, 1), (2, 2)]
    assert [each.step for each in run.histograms.read("w")] == [1, 2]


def test_a_damaged_record_is_reported_and_a_torn_tail_is_not(tmp_path):
    path = write(tmp_path / "events.out.tfevents.1.a", losses([(1, 1), (2, 2), (3, 3)]))
    content = bytearray(path.read_bytes()[:-3])
    content[15] ^= 1
    path.write_bytes(content)
    run = eyecatch.import_run(path, "a")
    assert points(run, "loss") == [(2, 2)]
    assert run.record().remarks == [f"{path}: damaged records were skipped: 1."]


def test_tensorboard_reads_an_export(tmp_path):
    with eyecatch.start_run("a") as recorder:
        recorder.scalar("valid/loss", 0.25, 7)
        recorder.histogram("weights", np.arange(100.0), 7)
    for _ in range(2):
        eyecatch.export_run("a", tensorboard=tmp_path / "tb")
    board = event_accumulator.EventAccumulator(str(tmp_path / "tb")).Reload()
    scalars = [(each.step, each.wall_time, each.value) for each in board.Scalars("valid/loss")]
    assert scalars == eyecatch.open_run("a").curves.read("valid/loss").tolist()
    [event] = board.Histograms("weights")
    spread = event.histogram_value
    assert (event.step, spread.min, spread.max, sum(spread.bucket)) == (7, 0, 99, 100)
    eyecatch.import_run(tmp_path / "tb", "b")
    with pytest.raises(eyecatch.EyecatchError, match="other event files"):
        eyecatch.export_run("b", tensorboard=tmp_path / "tb")
