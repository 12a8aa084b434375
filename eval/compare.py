"""Our scores beside a CSV of scores that the user already has."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from ..errors import InputError
from ..video.finding import CLIP_SUFFIXES
from .agreement import agreement
from .reading import VIDEO_COLUMN, read_table

Row = Mapping[str, Any]
_COMPARABLE = (
    *("rollout_1", "rollout_5", "penalised_1", "penalised_5", "ranking_error", "speed_ratio"),
    *("scorable", "missing", "wrong_color", "extra", "reference_distance"),
)


@dataclass(frozen=True)
class TheirScores:
    """A user's scores, by the name of the clip that they belong to."""

    path: Path
    columns: list[str]
    by_clip: dict[str, np.ndarray]  # a value for each column
    unmatched: int  # rows that name none of our clips

    def agreements(self, rows: Sequence[Row]) -> list[Row]:
        """For each column, the bias and the rank agreement over the clips that both sides scored."""
        matched, table = self.matched(rows), []
        for index, column in enumerate(self.columns):
            theirs = [self.by_clip[row["video"]][index] for row in matched]
            found = agreement([row[column] for row in matched], theirs)
            table.append({"score": column, **(asdict(found) if found else {"clips": 0})})
        return list(table)

    def matched(self, rows: Sequence[Row]) -> list[Row]:
        return [row for row in rows if "error" not in row and row["video"] in self.by_clip]


def read_their_scores(path: Path, clips: Sequence[str]) -> TheirScores:
    """Match each row to one of `clips` by as much of the end of its path as the two share."""
    table = read_table(path, (VIDEO_COLUMN, _COMPARABLE))
    columns = [column for column in _COMPARABLE if table.find([column])]
    values = np.column_stack([table.numbers(column) for column in columns])
    by_ending = defaultdict(list)
    for clip in dict.fromkeys(clips):
        for ending in _endings(str(Path(clip).absolute())):
            by_ending[ending].append(clip)
    claims = defaultdict(list)
    for row, name in enumerate(table.text(*VIDEO_COLUMN)):
        if ending := next((ending for ending in _endings(name) if ending in by_ending), ()):
            if len(by_ending[ending]) > 1:
                raise table.fault(row, f"{name!r} fits {' and '.join(by_ending[ending][:2])}; give more of its path")
            claims[by_ending[ending][0]].append((-len(ending), row))
    if not claims:
        raise InputError(f"{path} names none of the clips; its video column should hold names like '{clips[0]}'")
    by_clip = {}
    for clip, rows in claims.items():
        (shared, row), *others = sorted(rows)
        if others and others[0][0] == shared:
            raise table.fault(others[0][1], f"{clip} already has scores on line {table.lines[row]}; keep one row")
        by_clip[clip] = values[row]
    return TheirScores(path, columns, by_clip, len(values) - len(by_clip))


def _endings(name: str) -> list[tuple[str, ...]]:
    """The ways to end a path, longest first, each with its suffix and then without."""
    path = PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/"))
    forms = [path.parts, path.with_suffix("").parts] if path.suffix.lower() in CLIP_SUFFIXES else [path.parts]
    return [parts[start:] for start in range(len(path.parts)) for parts in forms]
