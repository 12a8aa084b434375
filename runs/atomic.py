"""Files and folders that appear whole or not at all."""

import json
import math
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import InputError

_UNFINISHED = ".unfinished-"


@contextmanager
def atomic_path(path: str | os.PathLike) -> Iterator[Path]:
    """Yield a hidden sibling with the same suffix to write; it replaces `path` if the block ends well."""
    path = Path(path).resolve()  # a link is written through, not replaced
    refuse_non_file(path)
    with _draft_of(path) as draft:
        yield draft
        _flush(draft)
        draft.replace(path)


@contextmanager
def atomic_folder(path: str | os.PathLike) -> Iterator[Path]:
    """Yield a hidden sibling folder to fill; it replaces the folder `path` if the block ends well."""
    path = Path(path).resolve()
    if path.is_file():
        raise InputError(f"{path} is a file; name a folder")
    with _draft_of(path) as draft, _draft_of(path) as replaced:
        draft.mkdir()
        yield draft
        for file in filter(Path.is_file, draft.rglob("*")):
            _flush(file)
        try:
            if path.exists():
                path.rename(replaced)
            draft.rename(path)
        finally:
            if replaced.exists() and not path.exists():  # stopped between the two
                replaced.rename(path)


def clear_drafts(folder: Path) -> None:
    """Remove what killed writers left half written in a folder. Claim the folder first."""
    for draft in folder.glob(f"{_UNFINISHED}*"):
        _remove(draft)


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


def refuse_non_file(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder or a device; name a plain file")


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    """A free name beside `path`, cleared afterwards. A failure to write there is reported under the real name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{_UNFINISHED}{secrets.token_hex(6)}{path.suffix}")
    try:
        yield draft
    except OSError as error:
        if error.errno and (error.filename is None or draft.name in str(error.filename)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        _remove(draft)


def _remove(draft: Path) -> None:
    if draft.is_dir():
        shutil.rmtree(draft, ignore_errors=True)
    elif draft.exists():
        draft.unlink(missing_ok=True)


def _flush(file: Path) -> None:
    with file.open("rb+") as handle:
        os.fsync(handle.fileno())
