import errno
import json
import os
from pathlib import Path

import numpy as np
import pytest

from physcorr.errors import InputError
from physcorr.runs import atomic_folder, atomic_path, claim_files, refuse_existing, write_json


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(ZeroDivisionError), atomic_path(tmp_path / "a.txt") as draft:
        draft.write_text("new")
        raise ZeroDivisionError
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"a.txt": "old"}


def test_a_folder_appears_only_when_it_is_whole(tmp_path):
    for name in ("first", "second"):
        with atomic_folder(tmp_path / "out") as draft:
            (draft / name).touch()
            assert not (tmp_path / "out" / name).exists()
    assert [str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*")] == ["out", "out/second"]


def test_ctrl_c_between_the_two_renames_keeps_the_old_folder(tmp_path, monkeypatch):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/old").touch()
    rename = Path.rename

    def stop_before_the_new(source, target):
        if (source / "new").exists():
            raise KeyboardInterrupt
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", stop_before_the_new)
    with pytest.raises(KeyboardInterrupt), atomic_folder(tmp_path / "out") as draft:
        (draft / "new").touch()
    assert [str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*")] == ["out", "out/old"]


def test_json_is_strict(tmp_path):
    write_json(tmp_path / "a.json", {"a": np.array([1.5, np.nan]), "b": (np.int64(2), np.inf)})
    assert json.loads((tmp_path / "a.json").read_text()) == {"a": [1.5, None], "b": [2, None]}


def test_results_are_not_overwritten_unasked(tmp_path):
    refuse_existing([tmp_path, tmp_path / "a", None], overwrite=False)
    (tmp_path / "a").touch()
    refuse_existing([tmp_path / "a"], overwrite=True)
    for taken in (tmp_path, tmp_path / "a"):
        with pytest.raises(InputError, match="--overwrite"):
            refuse_existing([taken], overwrite=False)


def test_a_full_disk_is_reported_under_the_real_name_and_leaves_no_draft(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*/out'"), atomic_folder(tmp_path / "out") as draft:
        write_json(draft / "a.json", {})
    assert not list(tmp_path.iterdir())


def test_two_runs_cannot_aim_at_one_file(tmp_path):
    with claim_files([tmp_path / "a.csv"], overwrite=True):
        with pytest.raises(InputError, match="another run"), claim_files([tmp_path / "a.csv"], overwrite=True):
            pass
        with claim_files([tmp_path / "b.csv"], overwrite=False):
            pass
    assert not list(tmp_path.iterdir())
