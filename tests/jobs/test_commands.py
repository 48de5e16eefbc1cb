import shlex

import pytest

from eyecatch.jobs.commands import fill, program_name, read_settings


@pytest.mark.parametrize(
    ("command", "settings"),
    [
        ("python -u t.py --lr 0.03 --batch-size=64", {"lr": 0.03, "batch_size": 64}),
        ("python -m t model.lr=3e-4 --shift -1 -n 5", {"model.lr": 3e-4, "shift": -1, "n": 5}),
        (
            "t --amp --id 007 --set act=relu --last",
            {"amp": True, "id": "007", "act": "relu", "last": True},
        ),
        ("python -c x=1 --hf-token abc --max-tokens 9", {"max_tokens": 9}),
    ],
)
def test_settings_are_read_off_a_command(command, settings):
    assert read_settings(shlex.split(command)) == settings


@pytest.mark.parametrize(
    ("command", "name"),
    [("python -u a/fit.py x.py", "fit"), ("python3 -m pkg.fit", "pkg.fit"), ("/bin/ls -m", "ls")],
)
def test_a_job_is_named_for_its_script(command, name):
    assert program_name(shlex.split(command)) == name


def test_only_the_grids_keys_are_filled_in():
    assert fill(['{"lr": {lr}}', "{other}"], {"lr": 0.1}) == ['{"lr": 0.1}', "{other}"]
