from itertools import count

import pytest

from eyecatch.tracking import Curves
from eyecatch.tracking.logs import LogReader


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Read a log that comes in the given pieces, and return `{metric: {step: value}}`."""
    root, numbers = tmp_path_factory.mktemp("logs"), count()

    def read(*pieces, patterns=()):
        reader = LogReader(folder := root / str(next(numbers)), patterns)
        for piece in pieces:
            reader.feed(piece)
        reader.finish()
        curves = {name: Curves(folder).read(name) for name in Curves(folder).metrics()}
        assert all((each["step"][1:] > each["step"][:-1]).all() for each in curves.values())
        return {name: {s: v for s, _, v in each.tolist()} for name, each in curves.items()}

    return read
