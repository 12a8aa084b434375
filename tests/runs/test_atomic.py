import json

import numpy as np
import pytest

from physcorr.errors import InputError
from physcorr.runs import atomic_folder, atomic_path, refuse_existing, write_json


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
