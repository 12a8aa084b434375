"""What a sweep is asked to run."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...errors import InputError
from ..limits import MOST_SEED
from ..pinned import default_steps
from .grid import GRID_KEYS, Setting, count_settings, expand
from .values import MOST_RUNS, as_list, check_keys, check_runs, text_or_path, true_or_false, whole_number

_CASES = 16

PathLike = str | os.PathLike


@dataclass(frozen=True)
class Sweep:
    """Every setting of a grid, on every case, under every seed. It is checked whole when it is made.

    `grid` maps `method`, `steps`, `lora`, `prompt` and the like, or any guidance setting, to a value or a list of
    values. Each of `variants` is such a table too, laid over `grid`; the sweep is then all of their settings together.
    """

    grid: Mapping[str, Any] = field(default_factory=dict)
    variants: Sequence[Mapping[str, Any]] = ()
    cases: int | None = None  # how many simulated cases: 16, unless there are clips
    first_case: int = 0  # the seed of the first simulated case
    clips: Sequence[PathLike] | PathLike = ()  # clips, or folders of them, to continue in place of simulated cases
    seed: Sequence[int] | int = 0  # each gives every case another noise
    scene: PathLike | None = None  # to guide and score under, in place of each case's own
    model: PathLike | None = None  # this and the next four are `load_model`'s
    vae: PathLike | None = None
    device: str | None = None
    dtype: str | None = None
    offload: bool = False
    name: str = "sweep"
    settings: list[Setting] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        check_keys(self.grid, GRID_KEYS, "the grid")
        if not isinstance(self.variants, list | tuple):
            raise InputError("variants must be a list of tables; in TOML, start each with [[variants]]")
        for variant in self.variants:
            check_keys(variant, GRID_KEYS, "a variant")
        for name in ("scene", "model", "vae", "device", "dtype"):
            if getattr(self, name) is not None:
                text_or_path(name, getattr(self, name))
        for path in self.clip_paths:
            text_or_path("clips", path)
        true_or_false("offload", self.offload)
        if self.clips and (self.cases is not None or self.first_case):
            raise InputError("cases and first_case count simulated cases; drop them, or the clips")
        whole_number("first_case", self.first_case, 0, MOST_SEED)
        if self.cases is not None:
            whole_number("cases", self.cases, 1, MOST_RUNS)
        tables = [{**self.grid, **each} for each in self.variants or [{}]]
        check_runs(sum(map(count_settings, tables)), len(self.simulated_seeds or self.clip_paths), len(self.seeds))
        object.__setattr__(self, "settings", expand(tables, default_steps(self.model)))
        if self.clips and any(setting.shared.get("context") == 0 for setting in self.settings):
            raise InputError("a context of 0 would use nothing of the clips; drop it, or them")

    @property
    def seeds(self) -> list[int]:
        return list(dict.fromkeys(whole_number("seed", seed, 0, MOST_SEED) for seed in as_list("seed", self.seed)))

    @property
    def clip_paths(self) -> list[PathLike]:
        return [] if self.clips in ((), []) else as_list("clips", self.clips)

    @property
    def simulated_seeds(self) -> range:
        return range(self.first_case, self.first_case + (0 if self.clips else self.cases or _CASES))
