"""Rows of results as aligned text, or as CSV."""

import csv
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..eval.reading import FORMULA_STARTS
from ..runs import atomic_path, plain

Row = Mapping[str, Any]


def format_value(value: Any) -> str:
    """A value as one line for people: four decimals, and a dash for none."""
    value = plain(value)
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4f}"
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(value))


def format_table(rows: Sequence[Row], columns: Sequence[str] | None = None) -> str:
    """A header and a line a row. Numbers are aligned right; `columns` defaults to every key."""
    aligned = []
    for column in columns or columns_of(rows):
        values = [row.get(column) for row in rows]
        cells = [column, *map(format_value, values)]
        width = max(map(len, cells))
        text = any(isinstance(value, str) and not value[:1].isdigit() for value in values)
        aligned.append([cell.ljust(width) if text else cell.rjust(width) for cell in cells])
    return "\n".join("  ".join(line).rstrip() for line in zip(*aligned, strict=True))


def write_csv(path: str | os.PathLike, rows: Iterable[Row], columns: Sequence[str] | None = None) -> None:
    """Write rows atomically, at full precision. Text that looks like a formula gets a leading apostrophe."""
    if columns is None:
        rows = list(rows)
        columns = columns_of(rows)
    with atomic_path(path) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_csv_cell, columns))
        writer.writerows([_csv_cell(row.get(column)) for column in columns] for row in rows)


def columns_of(rows: Iterable[Row]) -> list[str]:
    """Every key, in order of first appearance."""
    return list(dict.fromkeys(key for row in rows for key in row))


def _csv_cell(value: Any) -> Any:
    value = plain(value)
    if isinstance(value, list | dict):
        return json.dumps(value)
    if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS):
        return f"'{value}"
    return value
