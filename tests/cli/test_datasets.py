"""The nightly commands, as separate processes."""

import json
import subprocess
import sys

import pandas as pd

import eyecatch


def run(*words):
    command = [sys.executable, "-X", "importtime", "-m", "eyecatch", "data", *map(str, words)]
    done = subprocess.run([*command, "--json"], capture_output=True, text=True, check=True)
    assert " torch\n" not in done.stderr
    return json.loads(done.stdout), done.stderr


def test_a_day_is_appended_once_and_shared_all_without_torch(shop, shop_files, tmp_path):
    day = pd.read_csv(shop_files / "clicks.csv").tail(300)
    day[shop.spec.events.time] = pd.date_range("2100-01-01", periods=300, freq="min")
    day.to_csv(tmp_path / "day.csv", index=False)
    append = ["append", "demo", tmp_path / "day.csv", "--images", shop_files / "photos"]

    first, _ = run(*append)
    assert (first["version"], first["appended"]) == (2, True)
    assert first["rows"] == {"train": 24_240, "valid": 30, "test": 30}
    again, said = run(*append)
    assert (again["version"], again["appended"]) == (2, False)
    assert "day.csv has no event that demo@2 lacks, so nothing changed. Give --images again" in said

    shared, _ = run("share", "demo", tmp_path / "machine", "--nnodes", 2, "--node-rank", 1)
    total = 300 * shop.raw_features["image"].width * 2
    assert shared["feature_bytes"] == {"held": total // 2, "total": total}
    copy = eyecatch.open_dataset("demo", workspace=tmp_path / "machine")
    assert copy.fingerprint == first["fingerprint"]
