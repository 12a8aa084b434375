"""Users' lists of clips: paths, folders, or a CSV file that gives each clip a prompt and a group."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..eval.reading import VIDEO_COLUMN, Table, read_table
from ..video import find_clips
from .reward.judge import Candidate
from .reward.questions import PROMPT_COLUMN, prompt_key

GROUP_COLUMN = ("group", "case")
_TABLES = (".csv", ".tsv")


def read_candidates(path: Path, *needed: Sequence[str]) -> tuple[Table, list[Candidate]]:
    """The table, and each row's clip. Paths count from the table's folder."""
    table, candidates = read_table(path, [VIDEO_COLUMN, *needed]), []
    columns = table.text(*VIDEO_COLUMN), table.text(*PROMPT_COLUMN), table.text("scene")
    for row, (name, prompt, scene) in enumerate(zip(*columns, strict=True)):
        if not name:
            raise table.fault(row, "this row names no clip; name one, or remove the row")
        clip = path.parent / name.replace("\\", "/")
        if not clip.exists():
            raise table.fault(row, f"there is no clip {clip}; correct the path, or remove the row")
        scene = scene if scene in ("", "billiards") else str(path.parent / scene)
        candidates.append(Candidate(clip, prompt, scene or None))
    return table, candidates


def list_candidates(paths: Iterable[Path], prompt: str = "") -> list[Candidate]:
    """Every clip that these files, folders and tables name. `prompt` serves those that have none."""
    found: list[Candidate] = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist; check the path")
        if path.suffix.lower() in _TABLES:
            found += [replace(each, prompt=each.prompt or prompt) for each in read_candidates(path)[1]]
        elif clips := find_clips(path) if path.is_dir() else [path]:
            found += [Candidate(clip, prompt) for clip in clips]
        else:
            raise InputError(f"{path} holds no clips; check the path")
    return found


def group_candidates(path: Path) -> dict[str, list[Candidate]]:
    """Clips that compete with each other: the rows of a table that share a group or a prompt, or each subfolder."""
    if path.suffix.lower() in _TABLES:
        table, candidates = read_candidates(path)
        named = zip(table.text(*GROUP_COLUMN), candidates, strict=True)
        names = [prompt_key(name or each.prompt) for name, each in named]
        if "" in names:
            raise table.fault(names.index(""), "this row has neither a group nor a prompt; give it one")
    else:
        candidates = [Candidate(each.path, _prompt_beside(each.path)) for each in list_candidates([path])]
        names = [each.path.parent.relative_to(path if path.is_dir() else path.parent).as_posix() for each in candidates]
    groups: dict[str, list[Candidate]] = {}
    for name, candidate in zip(names, candidates, strict=True):
        groups.setdefault(name, []).append(candidate)
    for name, members in groups.items():
        if len({prompt_key(member.prompt) for member in members}) > 1:
            raise InputError(f"{path}: the clips of group '{name}' have different prompts; give each its own group")
    return groups


def _prompt_beside(clip: Path) -> str:
    file = clip.with_name("prompt.txt")
    return " ".join(read_lines(file)) if file.is_file() else ""


def read_lines(path: Path) -> list[str]:
    """The lines of a UTF-8 file that are neither blank nor comments."""
    try:
        lines = map(str.strip, path.read_text(encoding="utf-8-sig").splitlines())
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    return [line for line in lines if line and not line.startswith("#")]
