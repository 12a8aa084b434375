"""Files and folders that appear whole or not at all."""

import json
import math
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import InputError

_UNFINISHED = ".unfinished-"


@contextmanager
def atomic_path(path: str | os.PathLike) -> Iterator[Path]:
    """Yield a hidden sibling with the same suffix to write; it replaces `path` if the block ends well."""
    path = Path(path).resolve()  # a link is written through, not replaced
    _refuse_non_file(path)
    draft = _draft_beside(path)
    try:
        yield draft
        _flush(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: str | os.PathLike) -> Iterator[Path]:
    """Yield a hidden sibling folder to fill; it replaces the folder `path` if the block ends well."""
    path = Path(path).resolve()
    if path.is_file():
        raise InputError(f"{path} is a file; name a folder")
    draft, replaced = _draft_beside(path), _draft_beside(path)
    draft.mkdir()
    try:
        yield draft
        for file in filter(Path.is_file, draft.rglob("*")):
            _flush(file)
        if path.exists():
            path.rename(replaced)
        draft.rename(path)
        shutil.rmtree(replaced, ignore_errors=True)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def unfinished(folder: Path) -> list[Path]:
    """The drafts in a folder: writes that are under way, or whose writer was killed."""
    return list(folder.glob(f"{_UNFINISHED}*"))


def refuse_existing(paths: Iterable[Path | None], overwrite: bool) -> None:
    """Raise if any of these outputs is already there (an empty folder is not), unless `overwrite`."""
    for path in paths:
        if path is not None and not overwrite and (path.is_file() or (path.is_dir() and any(path.iterdir()))):
            raise InputError(f"{path} already exists; choose another name, or pass --overwrite")


def check_outputs(files: Iterable[Path | None], overwrite: bool, inputs: Iterable[Path | None] = ()) -> None:
    """Before long work, make sure that each file can be written, and is neither an input nor another output."""
    taken = {path.resolve() for path in inputs if path}
    for file in filter(None, files):
        _refuse_non_file(file)
        if file.resolve() in taken:
            raise InputError(f"{file} is also an input or another output; choose another name")
        taken.add(file.resolve())
        refuse_existing([file], overwrite)
        file.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(file.parent, os.W_OK):
            raise InputError(f"{file.parent} may not be written to; choose another folder")


def write_text(path: str | os.PathLike, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_path(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def write_json(path: str | os.PathLike, obj: Any) -> None:
    """Write strict JSON atomically; see `plain` for what it takes."""
    write_text(path, json.dumps(plain(obj), indent=1) + "\n")


def plain(obj: Any) -> Any:
    """`obj` in JSON's own types: arrays and tuples become lists, paths text, and NaN or infinity None."""
    if hasattr(obj, "tolist"):
        obj = obj.tolist()
    if isinstance(obj, Mapping):
        return {key: plain(value) for key, value in obj.items()}
    if isinstance(obj, list | tuple):
        return [plain(value) for value in obj]
    if isinstance(obj, float) and not math.isfinite(obj):
        return None
    return os.fspath(obj) if isinstance(obj, os.PathLike) else obj


def _refuse_non_file(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder or a device; name a plain file")


def _draft_beside(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f"{_UNFINISHED}{secrets.token_hex(6)}{path.suffix}")


def _flush(file: Path) -> None:
    with file.open("rb+") as handle:
        os.fsync(handle.fileno())
