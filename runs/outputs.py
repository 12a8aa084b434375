"""Whether a command may write its outputs: found out before the work, and kept true until it ends."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ..errors import InputError
from .atomic import refuse_non_file


def refuse_existing(paths: Iterable[Path | None], overwrite: bool) -> None:
    """Raise if any of these outputs is already there (an empty folder is not), unless `overwrite`."""
    for path in paths:
        if path is None or overwrite:
            continue
        if path.is_file() or (path.is_dir() and any(at.name != _lock_name(path.resolve()) for at in path.iterdir())):
            raise InputError(f"{path} already exists; choose another name, or pass --overwrite")


def refuse_unwritable(folder: Path) -> None:
    """Raise unless this folder can be written to, or made."""
    nearest = next(each for each in (folder.absolute(), *folder.absolute().parents) if os.path.lexists(each))
    if not nearest.is_dir():
        raise InputError(f"{nearest} is not a folder; choose another name")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest} may not be written to; choose another folder")


@contextmanager
def claim(path: Path) -> Iterator[None]:
    """Keep other runs from claiming this file or folder, by a hidden lock beside it. A killed run's claim lapses."""
    from filelock import FileLock, Timeout

    target = path.resolve()
    place = target if target.is_dir() and not os.access(target.parent, os.W_OK) else target.parent  # a mounted volume
    refuse_unwritable(place)
    place.mkdir(parents=True, exist_ok=True)
    lock = place / _lock_name(target)
    try:
        held = FileLock(lock).acquire(timeout=1)
    except Timeout:
        raise InputError(f"another run is writing {path}; wait for it, or write elsewhere") from None
    with held:
        try:
            yield
        finally:
            if os.name == "posix":  # elsewhere an open file cannot be removed, and the library does it afterwards
                lock.unlink(missing_ok=True)


@contextmanager
def claim_files(files: Iterable[Path | None], overwrite: bool, inputs: Iterable[Path | None] = ()) -> Iterator[None]:
    """Claim a few files, each of which must be new (or `overwrite`), and neither an input nor another output."""
    taken = {path.resolve() for path in inputs if path}
    with ExitStack() as claims:
        for file in filter(None, files):
            refuse_non_file(file)
            if file.resolve() in taken:
                raise InputError(f"{file} is also an input or another output; choose another name")
            taken.add(file.resolve())
            claims.enter_context(claim(file))
            refuse_existing([file], overwrite)
        yield


def _lock_name(target: Path) -> str:
    return f".{target.name[-60:]}.lock"
