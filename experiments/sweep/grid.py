"""A grid's tables to the settings that they stand for, each checked."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import product
from numbers import Integral
from typing import Any

from ...errors import InputError
from ...guidance.methods import METHODS, SETTING_NAMES, Method, methods_using, settings_of

GRID_KEYS = ("method", "steps", "lora", "idle", *SETTING_NAMES)
MOST_RUNS = 200_000
DEFAULT = "default"  # TOML has no null: this word leaves a setting unset
_STEPS, _MOST_STEPS = 50, 10_000


@dataclass(frozen=True)
class Setting:
    """One point of the grid. Its control has the same `steps` and `lora`."""

    method: Method
    steps: int
    lora: str | None
    given: dict[str, Any] = field(default_factory=dict, compare=False)
    label: str = field(default="", compare=False)

    def values(self) -> dict[str, Any]:
        """Everything that it sets, defaults included."""
        return {"method": self.method.name, "steps": self.steps, "lora": self.lora} | self.method.to_dict()

    def control(self) -> "Setting":
        return Setting(Method.choose("none"), self.steps, self.lora)


def expand(tables: Sequence[Mapping[str, Any]]) -> list[Setting]:
    """Every combination of each table's values, once each, labelled by what tells them apart."""
    unique: dict[tuple, Setting] = {}
    for table in tables:
        for setting in _settings(table):
            unique.setdefault(tuple(setting.values().items()), setting)
    settings = list(unique.values())
    constant = {key for key in settings[0].given if all(key in each.given for each in settings)}
    constant -= set(swept_keys([each.values() for each in settings])) if len(settings) > 1 else constant
    return [replace(each, label=_label(each, constant)) for each in settings]


def count_settings(table: Mapping[str, Any]) -> int:
    """How many combinations a table has, without making them."""
    return math.prod(len(_axis(key, values)) for key, values in table.items())


def swept_keys(settings: Sequence[Mapping[str, Any]]) -> list[str]:
    """The keys that take more than one value within a method; and `method`, `steps` or `lora` if those vary."""
    seen: dict[tuple[str, str], set[str]] = {}
    for values in settings:
        for key, value in values.items():
            seen.setdefault((key, values["method"] if key in SETTING_NAMES else ""), set()).add(repr(value))
    return list(dict.fromkeys(key for (key, _), values in seen.items() if len(values) > 1))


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


def _settings(table: Mapping[str, Any]) -> Iterator[Setting]:
    axes = {key: _axis(key, values) for key, values in table.items()}
    # One rule for the whole table, so that cap = ["default", 25] stays one method.
    methods = [
        (Method.choose(None, _first_values(axes)) if name is None else Method.choose(str(name) or "?")).name
        for name in axes.pop("method", [None])
    ]
    for name in methods:
        # A setting goes to the methods that use it; if none does, the first refuses it.
        own = [key for key in axes if key in settings_of(name) or not {*methods_using(key)} & {*methods}]
        for values in product(*(axes[key] for key in own)):
            yield _setting(name, {key: value for key, value in zip(own, values, strict=True) if value is not None})


def _first_values(axes: Mapping[str, list[Any]]) -> dict[str, Any]:
    firsts = {key: next((value for value in values if value is not None), None) for key, values in axes.items()}
    return {key: value for key, value in firsts.items() if key in SETTING_NAMES and value is not None}


def _axis(key: str, values: Any) -> list[Any]:
    values = as_list(key, values)
    takes_list = any(key in settings_of(name) and settings_of(name)[key].metadata["kind"] is list for name in METHODS)
    if takes_list and all(isinstance(value, int | float) for value in values):
        return [values]
    return [None if value == DEFAULT or (key, value) == ("lora", "none") else value for value in values]


def _setting(name: str, given: dict[str, Any]) -> Setting:
    idle, lora = given.pop("idle", False), given.get("lora")
    if not isinstance(idle, bool):
        raise InputError(f"idle must be true or false, not {idle!r}")
    if not isinstance(lora, str | os.PathLike | None):
        raise InputError(f"lora must be a path, or 'none', not {lora!r}")
    steps = whole_number("steps", given.get("steps", _STEPS), 1, _MOST_STEPS)
    method = Method.choose(name, {key: value for key, value in given.items() if key in SETTING_NAMES}, idle)
    try:
        method.settings.check(steps)
    except InputError as error:
        raise InputError(f"{error}{', or declare idle = true' * ('no step reaches' in str(error))}") from None
    return Setting(method, steps, None if lora is None else os.fspath(lora), given)


def _label(setting: Setting, constant: set[str]) -> str:
    parts = [f"{key}={value_text(value)}" for key, value in setting.given.items() if key not in constant]
    return " ".join([setting.method.name, *parts])
