import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qs

import pytest

import eyecatch
from eyecatch.models import MODELS, settings_class

SAME = {"command", "settings", "priority", "time_limit", "dataset", "folder", "preemptible"}


@pytest.mark.parametrize(
    ("kind", "form", "count"),
    [
        (
            "trainings",
            {"models": ["din"], "settings": {"hidden": "32, 8"}, "seed": 4, "priority": 2},
            1,
        ),
        (
            "trainings",
            {"models": ["din", "dcn"], "settings": {"lr": "0.1, 1e-1, 0.3"}, "time_limit": "1h"},
            4,
        ),
        (
            "trainings",
            {
                "models": ["dicm"],
                "settings": {"hidden": [[8, 4], [8]], "pooling": ["sum"]},
                "seeds": 2,
                "seed": 7,
            },
            4,
        ),
        (
            "commands",
            {
                "command": "echo --p='a; $b' \\\n --x {x}",
                "grid": "x=1,2",
                "folder": "..",
                "preemptible": True,
            },
            2,
        ),
    ],
)
def test_the_command_shown_queues_what_the_form_does(
    client, shop, tmp_path, monkeypatch, kind, form, count
):
    monkeypatch.chdir(tmp_path)
    form = form | {"dataset": "demo"}
    plan = client.post(f"/api/{kind}/check", json=form).json()
    assert (plan["jobs"], eyecatch.list_jobs()) == (count, [])
    assert client.post(f"/api/{kind}", json=form).is_success
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(plan["command"], shell=True, check=True, env=os.environ | {"PATH": path})
    jobs = [job.model_dump(include=SAME) for job in eyecatch.list_jobs()]
    for job in jobs:
        words = [word for word in job["command"][1:] if word not in ("--timeout", "60.0")]
        job |= {"command": words, "folder": Path(job["folder"]).resolve()}
    assert jobs[:count] == jobs[count:]


@pytest.mark.parametrize(
    ("kind", "form", "key"),
    [
        ("trainings", {"settings": {"lr": "0.1, fast"}}, "lr"),
        ("trainings", {"settings": {"hidden": "8, 0"}}, "hidden.1"),
        ("trainings", {"seeds": "many"}, "seeds"),
        ("trainings", {"time_limit": "soon"}, "time_limit"),
        ("trainings", {"name": "taken"}, "name"),
        ("trainings", {"seeds": 2, "warm_start": "taken"}, "warm_start"),
        ("commands", {"command": "echo 'a"}, "command"),
        ("commands", {"command": "python a.py; python b.py"}, "command"),
        ("commands", {"command": "true", "folder": "~nobody-at-all/a"}, "folder"),
        ("commands", {"command": "python a.py | tee log"}, "command"),
        ("commands", {"command": "true", "folder": "/no/such/folder"}, "folder"),
    ],
)
def test_a_mistake_names_its_field_and_queues_nothing(client, shop, log_run, kind, form, key):
    log_run("taken", {})
    base = {"dataset": "demo", "models": ["din"]} if kind == "trainings" else {}
    for path in (f"/api/{kind}/check", f"/api/{kind}"):
        assert client.post(path, json=base | form).json()["key"] == key
    assert eyecatch.list_jobs() == []


@pytest.mark.parametrize("model", [m for m in MODELS if m not in ("siamese", "classifier")])
def test_the_form_has_every_setting(client, shop, model):
    page = client.get("/new", params={"models": model}).text
    assert [
        key for key in settings_class(model).model_fields if f'name="settings.{key}"' not in page
    ] == []


def test_a_clone_fills_in_what_was_not_a_default(client, shop):
    eyecatch.train(shop, "din", name="a/b", seed=3, settings={"max_steps": 2, "hidden": [8, 4]})
    fields = parse_qs(client.get("/clone", params={"name": "a/b"}).url.query.decode())
    settings = {"settings.max_steps": ["2"], "settings.hidden": ["8,4"]}
    assert fields == {"dataset": ["demo@1"], "models": ["din"], "seed": ["3"], **settings}
