import pytest

from eyecatch.workspace import Workspace, replacing


def test_a_failed_write_leaves_the_file_that_was_there(tmp_path):
    def fail_halfway():
        with replacing(target) as draft:
            draft.write_text("half")
            raise OSError("disk full")

    (target := tmp_path / "file").write_text("whole")
    with pytest.raises(OSError, match="disk full"):
        fail_halfway()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["whole"]


def test_scratch_of_the_dead_is_cleared_and_that_of_the_living_kept():
    workspace = Workspace.locate()
    with workspace.scratch() as living:
        (dead := living.with_name("0" * 32)).mkdir()
        with workspace.scratch():
            assert living.exists()
            assert not dead.exists()
    assert not list(living.parent.iterdir())
