"""A method by name, with checked settings. Imports nothing heavy."""

from collections.abc import Mapping
from dataclasses import Field, dataclass, fields
from difflib import get_close_matches
from typing import Any

from ..errors import InputError
from .settings import (
    BestOfSettings,
    LargestErrorSettings,
    OracleSettings,
    Settings,
    SmallestErrorSettings,
    TrajectorySettings,
    WindowedSettings,
)

METHODS: dict[str, type[Settings]] = {
    "trajectory": TrajectorySettings,
    "smallest-error": SmallestErrorSettings,
    "largest-error": LargestErrorSettings,
    "best-of-n": BestOfSettings,
    "oracle": OracleSettings,
    "none": Settings,
}
_SELECTS_SMALLEST_ERROR = {"cap", "strength", "end_strength", "final_strength"}


def settings_of(method: str) -> dict[str, Field]:
    """A method's settings; each field's metadata has its `kind` and what it is `about`."""
    return {setting.name: setting for setting in fields(METHODS[method]) if setting.metadata}


def methods_using(setting: str) -> list[str]:
    return [method for method in METHODS if setting in settings_of(method)]


SETTING_NAMES = tuple(dict.fromkeys(name for method in METHODS for name in settings_of(method)))


@dataclass(frozen=True)
class Method:
    """Hashable and picklable."""

    name: str
    settings: Settings

    @classmethod
    def choose(cls, name: str | None = None, given: Mapping[str, Any] | None = None, idle: bool = False) -> Method:
        """Check a method's name and settings. `idle` allows a window that no step reaches."""
        given = dict(given or {})
        name = name or ("smallest-error" if _SELECTS_SMALLEST_ERROR & given.keys() else "trajectory")
        if name not in METHODS:
            raise InputError(f"there is no method '{name}'; did you mean '{_nearest(name, tuple(METHODS))}'?")
        for key in given:
            if key not in SETTING_NAMES:
                raise InputError(f"there is no setting '{key}'; did you mean '{_nearest(key, SETTING_NAMES)}'?")
            if key not in settings_of(name):
                users = " or ".join(methods_using(key))
                raise InputError(f"the method {name} does not use {_flag(key)}; drop it, or choose --method {users}")
        _refuse_unused_strengths(given)
        if idle and issubclass(METHODS[name], WindowedSettings):
            given["may_be_idle"] = True
        return cls(name, METHODS[name](**given))

    def to_dict(self) -> dict[str, Any]:
        """Every setting, defaults included."""
        return {key: getattr(self.settings, key) for key in settings_of(self.name)}


def _refuse_unused_strengths(given: Mapping[str, Any]) -> None:
    unused: tuple[str, ...] = ()
    if given.get("strengths") is not None:
        unused, cause = ("strength", "end_strength", "schedule"), "--strengths"
    elif given.get("schedule") == "constant":
        unused, cause = ("end_strength",), "--schedule constant"
    for key in unused:
        if key in given:
            raise InputError(f"{_flag(key)} has no effect beside {cause}; drop one of them")


def _flag(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def _nearest(word: str, names: tuple[str, ...]) -> str:
    return get_close_matches(str(word), names, n=1, cutoff=0)[0]
