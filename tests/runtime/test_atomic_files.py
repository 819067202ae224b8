import os

import pytest

from neolink import NeolinkError
from neolink.runtime.atomic_files import check_writable, replacing
from tests.conftest import posix_only


@posix_only
def test_the_old_file_stays_until_the_new_one_is_whole(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    path.chmod(0o600)
    with replacing(path) as temporary:
        temporary.write_text("new")
        assert path.read_text() == "old"
    assert path.read_text() == "new"
    assert path.stat().st_mode & 0o777 == 0o600
    assert list(tmp_path.iterdir()) == [path]


@posix_only
def test_a_private_file_is_never_readable_by_others(tmp_path):
    path = tmp_path / "password"
    path.write_text("old")
    path.chmod(0o644)
    with replacing(path, private=True) as temporary:
        assert temporary.stat().st_mode & 0o777 == 0o600
    assert path.stat().st_mode & 0o777 == 0o600


def test_an_interruption_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@posix_only
def test_a_symbolic_link_is_written_through(tmp_path):
    (tmp_path / "latest").symlink_to(tmp_path / "real")
    with replacing(tmp_path / "latest") as temporary:
        temporary.write_text("new")
    assert (tmp_path / "latest").is_symlink()
    assert (tmp_path / "real").read_text() == "new"


def test_checking_creates_nothing(tmp_path):
    check_writable(tmp_path / "out.csv")
    assert list(tmp_path.iterdir()) == []


@posix_only
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing/out.csv", "no folder"),
        (".", "is a folder"),
        ("pipe", "not a regular file"),
        ("x" * 300, "too long"),
    ],
)
def test_an_unwritable_path_is_refused_with_its_cause(tmp_path, name, cause):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(NeolinkError, match=cause):
        check_writable(tmp_path / name)
