import pytest

import eyecatch
from eyecatch import EyecatchError


def test_what_names_a_run_follows_its_new_name(shop):
    eyecatch.train(shop, "din", name="old", settings={"max_steps": 2})
    eyecatch.refit("old", name="refit", settings={"max_steps": 2})
    job = eyecatch.queue_refit("old")
    with pytest.raises(EyecatchError, match=r"job 1 .* is queued"):
        eyecatch.rename_run("old", "new")
    eyecatch.cancel_job(job.id)
    before = eyecatch.recommend("old", "S0001")
    assert eyecatch.rename_run("old", "../new").record().name == "../new"
    assert [record.name for record in eyecatch.list_runs()] == ["../new", "refit"]
    assert eyecatch.recommend("../new", "S0001") == before
    refit = eyecatch.open_run("refit").record()
    assert refit.warm_start == refit.result["measured_on"] == "../new"
    assert eyecatch.open_job(job.id).command[4:6] == ("refit", "../new")


def test_a_name_in_use_and_a_run_in_training_are_refused():
    with eyecatch.start_run("done"):
        pass
    with eyecatch.start_run("going"):
        with pytest.raises(EyecatchError, match="already a run"):
            eyecatch.rename_run("done", "going")
        with pytest.raises(EyecatchError, match="still training"):
            eyecatch.rename_run("going", "other")
    assert [record.name for record in eyecatch.list_runs()] == ["done", "going"]
