from pathlib import Path

import psutil
import pytest

from eyecatch.errors import RankFailure
from eyecatch.ranks.launcher import Brief, launch


@pytest.fixture
def run_on_ranks(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)

    def run(work, ranks, timeout=60):
        return launch(
            Brief(work=f"works:{work}", argument=0, ranks=ranks, timeout=timeout), tmp_path
        )

    return run


def test_dense_weights_move_and_stay_identical_on_ranks_of_unlike_machines(shop, run_on_ranks):
    first, *others = run_on_ranks("train_towers", 3)
    assert len(set(first)) == 5
    assert others == [first, first]


def test_a_rank_that_lives_but_hangs_is_named_and_ended(run_on_ranks):
    before = psutil.Process().children()
    with pytest.raises(RankFailure, match=r"rank 1 on \S+ hung, and kept the others waiting 3 s"):
        run_on_ranks("hang", 2, timeout=3)
    assert psutil.Process().children() == before
