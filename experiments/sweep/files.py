"""Sweeps from TOML files, and from the command line's `--set`."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ...errors import InputError
from .grid import GRID_KEYS
from .spec import Sweep
from .values import DEFAULT, as_list, check_keys

SWEEP_FORMAT = 1
_PUBLISHED = Path(__file__).with_name("published")
OPTIONS = ("cases", "first_case", "clips", "seed", "scene", "model", "vae", "device", "dtype", "offload")
_KEYS = (*OPTIONS, "grid", "variants")


def published_sweeps() -> list[str]:
    """The names of the ready sweeps of the published experiments."""
    return sorted(file.stem for file in _PUBLISHED.glob("*.toml"))


def read_sweep(
    source: str | os.PathLike | None = None, *, quick: bool = False, changes: Mapping[str, Any] | None = None
) -> Sweep:
    """A sweep from a TOML file or a ready one's name. Its `[quick]` table, if asked for, and then `changes` win.

    Paths in a file count from its folder.
    """
    layers, name = [], "sweep"
    if source is not None:
        path = _find(source)
        try:
            layers, name = _layers(path, quick), path.stem + "-quick" * quick
            if not changes:
                return Sweep(**_merged(layers), name=name)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None
    elif quick:
        raise InputError("--quick takes a sweep file's [quick] table; name a file")
    return Sweep(**_merged([*layers, _sorted(changes or {}, "a sweep")]), name=name)


def parse_assignments(assignments: Sequence[str]) -> dict[str, Any]:
    """`cap=25,50` and the like, as keys and values. Words need no quotes; lists and prompts go in brackets."""
    changes: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        key = key.strip().replace("-", "_")
        if not equals or not text.strip():
            raise InputError(f"--set takes KEY=VALUE,VALUE, such as cap=25,50, not '{assignment}'")
        if key in changes:
            raise InputError(f"--set names {key} twice; give all its values at once, as {key}=A,B")
        parts = [part.strip() for part in text.split(",")]
        if key.endswith("prompt"):  # a prompt's commas are its own
            values = as_list(key, _value(text)) if text.startswith("[") else [text]
        elif key in ("lora", "clips", "model", "vae", "scene"):
            values = parts
        else:
            values = as_list(key, _value(f"[{text}]")) if "[" in text else list(map(_value, parts))
        changes[key] = values[0] if len(values) == 1 else values
    return changes


def _value(text: str) -> Any:
    for parse in (int, float, lambda text: tomllib.loads(f"value = {text}")["value"]):
        try:
            return parse(text)
        except ValueError:
            continue
    return text


def _find(source: str | os.PathLike) -> Path:
    path, names = Path(source), published_sweeps()
    if path.is_file():
        return path
    if str(path) in names:
        return _PUBLISHED / f"{path}.toml"
    nearest = get_close_matches(path.stem, names, n=1)
    hint = f"did you mean '{nearest[0]}'?" if nearest else f"give a TOML file, or one of {', '.join(names)}"
    raise InputError(f"there is no sweep file {source}; {hint}")


def _layers(path: Path, quick: bool) -> list[dict[str, Any]]:
    try:
        top = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError("not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"not valid TOML: {error}") from None
    check_keys(top, (*_KEYS, *GRID_KEYS, "format", "quick"), "a sweep file")
    if str(found := top.pop("format", SWEEP_FORMAT)) != str(SWEEP_FORMAT):
        raise InputError(f"its format is {found!r}, and this physcorr reads format {SWEEP_FORMAT}")
    if quick and "quick" not in top:
        raise InputError("it has no [quick] table; add one, or drop --quick")
    if not top:
        raise InputError("it is empty; add a [grid] table")
    layers = [_sorted(top.pop("quick", {}), "[quick]"), _sorted(top, "a sweep file")][::-1]
    for layer in layers:
        for table in (layer, layer["grid"], *layer.get("variants", ())):
            _anchor_paths(table, path.parent)
    return layers[: 1 + quick]


def _sorted(table: Any, where: str) -> dict[str, Any]:
    """A table with its grid's keys in `grid` and its options outside, wherever they were written."""
    check_keys(table, (*_KEYS, *GRID_KEYS), where)
    inner, variants = table.get("grid", {}), table.get("variants", [])
    check_keys(inner, (*OPTIONS, *GRID_KEYS), "[grid]")
    if not isinstance(variants, list) or not all(isinstance(variant, Mapping) for variant in variants):
        raise InputError("variants must be a list of tables; in TOML, start each with [[variants]]")
    if twice := table.keys() & inner.keys():
        raise InputError(f"{min(twice)} is set both inside and outside [grid]; keep one")
    flat = {**table, **inner}
    grid = {key: value for key, value in flat.items() if key in GRID_KEYS}
    return {key: value for key, value in flat.items() if key in _KEYS} | {"grid": grid}


def _anchor_paths(table: dict[str, Any], folder: Path) -> None:
    def anchored(key: str, value: Any) -> Any:
        if not isinstance(value, str) or value in ("", DEFAULT, "none", "billiards"):
            return value
        path = folder / os.path.expanduser(value)  # noqa: PTH111 (pathlib's raises on an unknown user)
        return value if key in ("model", "vae") and not path.exists() else str(path)  # or else it is a hub's name

    for key in table.keys() & {"clips", "lora"}:
        table[key] = [anchored(key, value) for value in as_list(key, table[key])]
    for key in table.keys() & {"model", "vae", "scene"}:
        table[key] = anchored(key, table[key])


def _merged(layers: Sequence[dict[str, Any]]) -> dict[str, Any]:
    merged: dict[str, Any] = {"grid": {}, "variants": []}
    for layer in layers:
        for key in ("cases", "first_case") if "clips" in layer else ("clips",) if "cases" in layer else ():
            merged.pop(key, None)
        variants = [{key: each[key] for key in each if key not in layer["grid"]} for each in merged["variants"]]
        merged |= {"variants": variants} | layer | {"grid": merged["grid"] | layer["grid"]}
    return merged
