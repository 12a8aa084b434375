"""A folder of results filed under a hash of everything that made them, so that any run can be resumed or widened."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .atomic import atomic_folder, clear_drafts, plain, write_json
from .outputs import claim

_RESULT = "result.json"
_LARGE_BYTES = 32 << 20


def hash_value(value: Any) -> str:
    """SHA-256 of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(plain(value), sort_keys=True).encode()).hexdigest()


def hash_files(path: Path, memo: dict[str, str] | None = None) -> str:
    """SHA-256 of a file; for a folder, of the names and contents of its files, hidden ones aside.

    `memo` keeps the hashes of large files. Any write changes a file's ctime, and so its entry.
    """
    if path.is_dir():
        names = (file.relative_to(path).as_posix() for file in files_under(path))
        return hash_value({name: hash_files(path / name, memo) for name in names})
    status = path.stat()
    identity = f"{path}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
    memo = memo if memo is not None and status.st_size > _LARGE_BYTES else {}
    if identity not in memo:
        with path.open("rb") as file:
            memo[identity] = hashlib.file_digest(file, "sha256").hexdigest()
    return memo[identity]


def files_under(folder: Path) -> Iterator[Path]:
    """Every file but the hidden ones."""
    for child in folder.iterdir():  # rglob would not enter a linked component
        if not child.name.startswith("."):
            yield from files_under(child) if child.is_dir() else [child]


@dataclass(frozen=True)
class Store:
    """`folder/KEY/` appears only when that result is whole; `folder/KEY.failed.json` says why one is absent."""

    folder: Path

    def result(self, key: str) -> dict[str, Any] | None:
        """The finished result; None if there is none, or if it has been damaged."""
        return _read(self.folder / key / _RESULT)

    def failure(self, key: str) -> str | None:
        return (_read(self._failure_file(key)) or {}).get("error")

    @contextmanager
    def writing(self, key: str) -> Iterator[tuple[Path, dict[str, Any]]]:
        """Yield a folder for a result's files and a dict for its record; both are filed if the block ends well."""
        record: dict[str, Any] = {}
        with atomic_folder(self.folder / key) as draft:
            yield draft, record
            write_json(draft / _RESULT, record)
        self._failure_file(key).unlink(missing_ok=True)

    def record_failure(self, key: str, error: str) -> None:
        write_json(self._failure_file(key), {"error": error})

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other runs out, and clear away what a killed one left half written."""
        with claim(self.folder):
            self.folder.mkdir(exist_ok=True)
            clear_drafts(self.folder)
            yield

    def _failure_file(self, key: str) -> Path:
        return self.folder / f"{key}.failed.json"


def _read(path: Path) -> dict[str, Any] | None:
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError, ValueError:
        return None
