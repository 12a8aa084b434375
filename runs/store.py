"""A folder of results filed under a hash of everything that made them, so that any run can be resumed or widened."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError
from .atomic import atomic_folder, plain, unfinished, write_json

_RESULT = "result.json"


def hash_value(value: Any) -> str:
    """SHA-256 of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(plain(value), sort_keys=True).encode()).hexdigest()


def hash_files(path: Path) -> str:
    """SHA-256 of a file; for a folder, of the names and contents of its files, hidden ones aside."""
    if path.is_dir():
        names = (file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file())
        return hash_value({name: hash_files(path / name) for name in names if "/." not in f"/{name}"})
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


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
        """Keep other runs out, and clear away what a killed one left half written. A killed run's claim lapses."""
        from filelock import FileLock, Timeout

        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            claim = FileLock(self.folder / ".lock").acquire(timeout=1)
        except Timeout:
            raise InputError(f"another run is writing to {self.folder}; wait for it, or choose another --out") from None
        with claim:
            for draft in unfinished(self.folder):
                shutil.rmtree(draft, ignore_errors=True) if draft.is_dir() else draft.unlink(missing_ok=True)
            yield

    def _failure_file(self, key: str) -> Path:
        return self.folder / f"{key}.failed.json"


def _read(path: Path) -> dict[str, Any] | None:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
