"""A grid's tables to the settings that they stand for, each checked."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from ...errors import InputError
from ...guidance.methods import METHODS, SETTING_NAMES, Method, methods_using, settings_of
from .values import DEFAULT, SHARED, as_list, true_or_false, value_text

GRID_KEYS = ("method", *SHARED, "idle", *SETTING_NAMES)


@dataclass(frozen=True)
class Setting:
    """One point of the grid. Its control has all that is `shared`: the steps, the LoRA, the prompt and so on."""

    method: Method
    shared: dict[str, Any]
    given: dict[str, Any] = field(default_factory=dict, compare=False)
    label: str = field(default="", compare=False)

    @property
    def steps(self) -> int:
        return self.shared["steps"]

    @property
    def lora(self) -> str | None:
        return self.shared["lora"]

    def values(self) -> dict[str, Any]:
        """Everything that it sets, its method's defaults included."""
        return {"method": self.method.name} | self.shared | self.method.to_dict()

    def control(self) -> Setting:
        return Setting(Method.choose("none"), self.shared)


def expand(tables: Sequence[Mapping[str, Any]], steps: int) -> list[Setting]:
    """Each table's combinations, once each, labelled by what tells them apart. `steps` is the model's own count."""
    unique: dict[tuple, Setting] = {}
    for table in tables:
        for setting in _settings(table, {"steps": steps, "lora": None}):
            unique.setdefault(tuple(setting.values().items()), setting)
    settings = list(unique.values())
    constant = {key for key in settings[0].given if all(key in each.given for each in settings)}
    constant -= set(swept_keys([each.values() for each in settings])) if len(settings) > 1 else constant
    return [replace(each, label=_label(each, constant)) for each in settings]


def count_settings(table: Mapping[str, Any]) -> int:
    """How many combinations a table has, without making them."""
    return math.prod(len(_axis(key, values)) for key, values in table.items())


def swept_keys(settings: Sequence[Mapping[str, Any]]) -> list[str]:
    """The keys that take more than one value within a method; and `method` and the shared keys that vary."""
    seen: dict[tuple[str, str], set[str]] = {}
    for values in settings:
        for key, value in {**values, **{key: values.get(key) for key in SHARED}}.items():
            seen.setdefault((key, values["method"] if key in SETTING_NAMES else ""), set()).add(repr(value))
    return list(dict.fromkeys(key for (key, _), values in seen.items() if len(values) > 1))


def _settings(table: Mapping[str, Any], usual: dict[str, Any]) -> Iterator[Setting]:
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
            given = {key: value for key, value in zip(own, values, strict=True) if value is not None}
            yield _setting(name, given, usual)


def _first_values(axes: Mapping[str, list[Any]]) -> dict[str, Any]:
    firsts = {key: next((value for value in values if value is not None), None) for key, values in axes.items()}
    return {key: value for key, value in firsts.items() if key in SETTING_NAMES and value is not None}


def _axis(key: str, values: Any) -> list[Any]:
    values = as_list(key, values)
    takes_list = any(key in settings_of(name) and settings_of(name)[key].metadata["kind"] is list for name in METHODS)
    if takes_list and all(isinstance(value, int | float) for value in values):
        return [values]
    return [None if value == DEFAULT or (key, value) == ("lora", "none") else value for value in values]


def _setting(name: str, given: dict[str, Any], usual: dict[str, Any]) -> Setting:
    idle = true_or_false("idle", given.pop("idle", False))
    shared = usual | {key: check(key, given[key]) for key, check in SHARED.items() if key in given}
    method = Method.choose(name, {key: value for key, value in given.items() if key in SETTING_NAMES}, idle)
    try:
        method.settings.check(shared["steps"])
    except InputError as error:
        raise InputError(f"{error}{', or declare idle = true' * ('no step reaches' in str(error))}") from None
    return Setting(method, shared, given)


def _label(setting: Setting, constant: set[str]) -> str:
    parts = [f"{key}={value_text(value)}" for key, value in setting.given.items() if key not in constant]
    return " ".join([setting.method.name, *parts])
