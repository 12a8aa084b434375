"""Checks on the keys and values that users write in a sweep."""

import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

from ...errors import InputError
from ..limits import MOST_FRAMES, MOST_SIDE, MOST_STEPS

MOST_RUNS = 200_000
DEFAULT = "default"  # TOML has no null: this word leaves a setting unset


def value_text(value: Any) -> str:
    """A setting's value as it would be typed."""
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(value_text, value)) + "]"
    return DEFAULT if value is None else str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def check_runs(settings: int, cases: int, seeds: int) -> None:
    if (runs := settings * cases * seeds) > MOST_RUNS:
        raise InputError(
            f"{settings} settings x {cases} cases x {seeds} seeds are {runs} runs, "
            f"over the limit of {MOST_RUNS}; split the sweep"
        )


def check_keys(table: Any, known: Sequence[str], where: str) -> None:
    """Refuse a key that is not `known`, with the nearest that is."""
    if not isinstance(table, Mapping):
        raise InputError(f"{where} must be a table of keys and values, not {table!r}")
    for key in table:
        if key not in known:
            nearest = get_close_matches(str(key).lower(), known, n=1, cutoff=0)[0]
            raise InputError(f"{where} has no key '{key}'; did you mean '{nearest}'?")


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most}, not {value!r}")
    return int(value)


def as_list(name: str, values: Any) -> list[Any]:
    """One value, or a list, range or array of them, as a list."""
    values = values.tolist() if hasattr(values, "tolist") else values
    if not isinstance(values, list | tuple | range):
        return [values]
    if not 0 < len(values) <= MOST_RUNS:
        raise InputError(f"{name} has {len(values)} values; give 1 to {MOST_RUNS}")
    return [value.tolist() if hasattr(value, "tolist") else value for value in values]


def text_or_path(name: str, value: Any) -> str:
    if not isinstance(value, str | os.PathLike) or (value == "" and "prompt" not in name):
        raise InputError(f"{name} must be a name, a path or other text, not {value!r}")
    return os.fspath(value)


def true_or_false(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{name} must be true or false, not {value!r}")
    return value


def _scale(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise InputError(f"{name} must be a number from 0 up, not {value!r}")
    return float(value)


def _resolution(name: str, value: Any) -> str:
    if not re.fullmatch(r"[1-9]\d{0,3}x[1-9]\d{0,3}", str(value)):
        raise InputError(f'{name} must be a width and a height, such as "832x480", not {value!r}')
    if max(map(int, value.split("x"))) > MOST_SIDE:
        raise InputError(f"a {name} of {value} is over the limit of {MOST_SIDE} pixels a side; lower it")
    return value


# What a run shares with its control, and the check of each value.
SHARED: dict[str, Callable[[str, Any], Any]] = {
    "steps": lambda name, value: whole_number(name, value, 1, MOST_STEPS),
    "lora": text_or_path,
    "frames": lambda name, value: whole_number(name, value, 2, MOST_FRAMES),
    "context": lambda name, value: whole_number(name, value, 0, MOST_FRAMES),
    "resolution": _resolution,
    "prompt": text_or_path,
    "negative_prompt": text_or_path,
    "guidance_scale": _scale,
}
