import gzip
import json
import math

import pytest
from typer.testing import CliRunner

import eyecatch
from eyecatch import EyecatchError
from eyecatch.cli.transfer import app


def test_a_packed_log_in_another_encoding_is_imported_and_exported(tmp_path):
    (path := tmp_path / "a.log.gz").write_bytes(gzip.compress("step 3 loss 0.1".encode("utf-16")))
    words = ["import", str(path), "--name", "a", "--encoding", "utf-16", "--json"]
    assert json.loads(CliRunner().invoke(app, words).stdout)["curves"] == {"loss": 1}
    assert eyecatch.open_run("a").record().state == "done"
    exported = CliRunner().invoke(app, ["export", "a"]).stdout
    assert exported == "metric,step,value,time\nloss,3,0.1,\n"
    with pytest.raises(EyecatchError, match="already a run"):
        eyecatch.import_run(path, "a")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.log", b"<3|0.5>", r"look like metrics:\n  <3\|0.5>"),
        ("a.log.gz", gzip.compress(b"loss: 0.5")[:-6], "can't be unpacked"),
        ("a.csv", b"metric,step,value,time\nloss,1,0.5,\nloss,x,0.5,\n", "line 3"),
        ("a.tfevents", b"no events, but text", "no scalars"),
    ],
    ids=["no curves", "torn archive", "bad row", "no events"],
)
def test_a_failed_import_says_why_and_leaves_no_run(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(EyecatchError, match=message):
        eyecatch.import_run(tmp_path / name, "a")
    assert eyecatch.list_runs() == []


def test_an_export_imports_to_the_same_curves_and_holds_no_formula(tmp_path):
    with eyecatch.start_run("a") as recorder:
        for name in ["=cmd", "'x", 'Val "a",\nb', "val_loss"]:
            for step, value in enumerate([0.1 + 0.2, math.nan, -math.inf, 5e-324]):
                recorder.scalar(name, value, step)
    eyecatch.export_run("a", tmp_path / "a.csv")
    assert "\n'=cmd,0," in (tmp_path / "a.csv").read_text()
    first, second = (
        eyecatch.open_run("a").curves,
        eyecatch.import_run(tmp_path / "a.csv", "b").curves,
    )
    assert first.metrics() == second.metrics()
    assert all(first.read(n).tobytes() == second.read(n).tobytes() for n in first.metrics())
