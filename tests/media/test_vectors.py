import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from eyecatch.errors import EyecatchError
from eyecatch.media import read_vectors


@pytest.fixture(params=["npz", "parquet"])
def write(request, tmp_path):
    def write(ids, vectors):
        path = tmp_path / f"ready.{request.param}"
        if request.param == "npz":
            np.savez(path, ids=ids, vectors=vectors)
        else:
            pq.write_table(pa.table({"sku": ids, "embedding": list(vectors)}), path)
        return path

    return write


@pytest.mark.parametrize("ids", [["007", "7", "NA"], [2**53 + 1, 2**53, -1]])
def test_ids_are_kept_exactly_as_text(ids, write):
    vectors = read_vectors(write(ids, [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]))
    assert vectors.ids == [str(each) for each in ids]
    assert vectors.width == 2
    np.testing.assert_array_equal(
        vectors.read(np.array([2, 0])), np.float32([[5, 6], [1, 2]]), strict=True
    )


def test_many_vectors_keep_their_order_in_one_copy(write):
    values = np.random.default_rng(0).random((5000, 512), np.float32)
    path = write(np.arange(5000), values)
    tracemalloc.start()
    vectors = read_vectors(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.5 * values.nbytes
    np.testing.assert_array_equal(vectors.read(np.arange(5000)), values)


def test_tables_from_pandas_and_polars_are_read(tmp_path):
    table = pd.DataFrame({"item": pd.Categorical(["a", "b"]), "v": [[1.0], [2.0]]})
    table.set_axis(pd.Index([9, 4]).astype("int32")).to_parquet(tmp_path / "pandas.parquet")
    columns = {"title": ["x", "y"], "id": ["a", "b"], "v": np.float32([[1], [2]])}
    pl.DataFrame(columns).write_parquet(tmp_path / "polars.parquet")
    for name in ("pandas.parquet", "polars.parquet"):
        vectors = read_vectors(tmp_path / name)
        assert vectors.ids == ["a", "b"]
        assert vectors.read(np.array([1])).tolist() == [[2.0]]


@pytest.mark.parametrize(
    ("ids", "vectors", "message"),
    [
        (["a", "b"], [[1.0], [np.nan]], '"b" holds a value that is missing or not finite'),
        (["a", "b"], [[1e300], [1.0]], '"a" holds a value that is missing or not finite'),
        (["a", "a"], [[1.0], [2.0]], '"a" appears 2 times'),
        (["a", ""], [[1.0], [2.0]], "row 2 has no id"),
        ([1.0, 2.0], [[1.0], [2.0]], "whole number"),
        (["a", "b"], [1.0, 2.0], "one row of numbers|a list of floats"),
        (["a", "b"], np.empty((2, 0)), "holds no vectors"),
        (["a", "b"], np.array([[1.0], [1.0, 2.0]], object), 'equal width|"b" has 2 values'),
        (["a", "b"], np.array([[1.0], None], object), 'pickled|"b" has 0 values'),
    ],
)
def test_bad_vectors_are_refused_by_place(ids, vectors, message, write):
    with pytest.raises(EyecatchError, match=message):
        read_vectors(write(ids, vectors))


def test_a_truncated_or_missing_file_is_explained(write):
    path = write(["a"], [[1.0]])
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(EyecatchError, match="can't be read"):
        read_vectors(path)
    path.unlink()
    with pytest.raises(EyecatchError, match="doesn't exist"):
        read_vectors(path)


def test_an_npz_with_other_names_lists_them(tmp_path):
    np.savez(tmp_path / "ready.npz", ids=[1], features=[[1.0]])
    with pytest.raises(EyecatchError, match='no array "vectors", only: ids, features'):
        read_vectors(tmp_path / "ready.npz")
