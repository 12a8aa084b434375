"""Users' CSV files, as spreadsheets and scripts save them."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from ..errors import InputError

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")  # a spreadsheet would run text that starts so

VIDEO_COLUMN = ("video", "video_path", "path", "file", "filename", "clip", "mp4", "name")

_BLANKS = frozenset({"", "-", "\N{EN DASH}", "\N{EM DASH}", "na", "n/a", "#n/a", "nan", "null", "none"})
_COMMA_NUMBER = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[,.]\d{3}")
_SUMMARIES = frozenset({"total", "totals", "grandtotal", "sum", "mean", "average"})  # a spreadsheet's last row
_TITLE_LINES = 50
_END = "\0"  # added as a last line: an open quote would take it in, along with every later row
_MOST_MEGABYTES = 500


@dataclass(frozen=True)
class Table:
    """A CSV file's cells as text. Column names match in any case, with any spacing or punctuation."""

    path: Path
    header: list[str]  # folded by `column_key`
    rows: list[list[str]]
    lines: list[int]  # where each row ends in the file

    def find(self, names: Sequence[str]) -> str | None:
        """The first of these names that is a column."""
        return next((name for name in names if column_key(name) in self.header), None)

    def text(self, *names: str) -> list[str]:
        """The first of these columns that exists, or blanks."""
        name = self.find(names)
        if name is None:
            return [""] * len(self.rows)
        if self.header.count(column_key(name)) > 1:
            raise InputError(f"{self.path} has two '{name}' columns; remove one")
        index = self.header.index(column_key(name))
        return ["" if row[index].lower() in _BLANKS else row[index] for row in self.rows]

    def numbers(self, *names: str) -> np.ndarray:
        """The same as numbers, NaN where blank."""
        values = np.full(len(self.rows), np.nan)
        for index, cell in enumerate(self.text(*names)):
            try:
                values[index] = self._number(cell) if cell else np.nan
            except ValueError:
                doubt = ", which may hold thousands or decimals" * bool(_MAYBE_THOUSANDS.fullmatch(cell))
                message = f"{self.find(names)} is {cell!r}{doubt}; write a plain number, such as 1234.5"
                raise self.fault(index, message) from None
        return values

    def fault(self, row: int, message: str) -> InputError:
        """An error that names this row's line."""
        return InputError(f"{self.path}, line {self.lines[row]}: {message}")

    @cached_property
    def _decimal_commas(self) -> bool:
        cells = (cell for row in self.rows for cell in row if "," in cell)
        return any(_COMMA_NUMBER.fullmatch(cell) and not _MAYBE_THOUSANDS.fullmatch(cell) for cell in cells)

    def _number(self, cell: str) -> float:
        cell = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
        if self._decimal_commas:
            if "." in cell and _MAYBE_THOUSANDS.fullmatch(cell):
                raise ValueError
            cell = cell.replace(",", ".")
        if not math.isfinite(value := float(cell)):
            raise ValueError
        return value


def column_key(name: str) -> str:
    """'Rollout-1', 'rollout_1' and 'rollout 1' are one column."""
    return re.sub(r"[\W_]", "", name).casefold()


def read_table(path: Path, *layouts: Sequence[Sequence[str]]) -> Table:
    """Read a UTF-8 table whose header fits one of `layouts`: each lists the needed columns, each by its names."""
    if path.stat().st_size > _MOST_MEGABYTES * 10**6:
        raise InputError(f"{path} is over the limit of {_MOST_MEGABYTES} MB for a table; split it")
    try:
        text = path.read_text(encoding="utf-8-sig").replace("\0", "")  # fixed-width exports pad with it
        for delimiter in ",;\t|":
            for skipped, (_, cells) in enumerate(islice(_rows(text, delimiter), _TITLE_LINES)):
                header = list(map(column_key, cells))
                if any(all(set(map(column_key, names)) & set(header) for names in layout) for layout in layouts):
                    return _table(path, cells, islice(_rows(f"{text}\n{_END}", delimiter), skipped + 1, None))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from None
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV file ({error}); save it as CSV UTF-8") from None
    needed = "; or ".join(", ".join(names[0] for names in layout) for layout in layouts)
    raise InputError(f"{path} has no header with the needed columns; name them {needed}")


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        if any(cells):
            yield reader.line_num, [cell[1:] if _is_escaped(cell) else cell for cell in cells]


def _is_escaped(cell: str) -> bool:
    return cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS)


def _table(path: Path, header: list[str], rows: Iterator[tuple[int, list[str]]]) -> Table:
    kept: list[list[str]] = []
    lines: list[int] = []
    for line, cells in rows:
        if cells[-1].endswith(f"\n{_END}") or cells[1:][-1:] == [_END]:
            raise InputError(f"{path}: a quote after line {lines[-1] if lines else 1} is never closed; close it")
        if cells in (header, [_END]) or (cells[0].startswith(("# ", "```")) and not any(cells[1:])):
            continue
        if any(cells[len(header) :]):
            raise InputError(f"{path}, line {line}: more cells than the header has; quote text that holds a separator")
        kept.append(cells + [""] * (len(header) - len(cells)))
        lines.append(line)
    if kept and column_key(kept[-1][0]) in _SUMMARIES and not (path.parent / kept[-1][0]).exists():
        del kept[-1], lines[-1]
    if not kept:
        raise InputError(f"{path} has a header but no rows; add some")
    return Table(path, list(map(column_key, header)), kept, lines)
