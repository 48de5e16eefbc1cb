import pytest

from eyecatch.data.reading import Column, Layout, connect, read_table


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    with connect(tmp_path_factory.mktemp("scratch")) as db:
        yield db


@pytest.fixture
def write(tmp_path):
    """Save text or bytes exactly as given, and return the path."""

    def write(content, name="clicks.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(db):
    """Read the columns named by the keywords in the roles given, as a list of rows."""

    def read(source, layout=None, **roles):
        columns = [Column(f"x{n}", name, role) for n, (name, role) in enumerate(roles.items())]
        read_table(db, "result", source, layout or Layout(), columns)
        return db.sql("SELECT * EXCLUDE (row) FROM result ORDER BY row").fetchall()

    return read


@pytest.fixture
def convert(read, write):
    """Read cells as the one column of interest in a CSV file."""

    def convert(role, cells, separator=",", **layout):
        lines = [f"n{separator}x", *(f'{n}{separator}"{cell}"' for n, cell in enumerate(cells))]
        return [value for (value,) in read(write("\n".join(lines)), Layout(**layout), x=role)]

    return convert
