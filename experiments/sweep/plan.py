"""A sweep as cells to run, each filed under a hash of all that can change its result."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...runs.store import hash_value
from ...video import find_clips, npz_beside
from ..pinned import Memo, ModelSource, Pinned, pin, pin_lora, pin_model
from ..versions import versions
from .grid import Setting
from .spec import Sweep
from .values import check_runs

FOLDER_FORMAT = 1


@dataclass(frozen=True)
class CaseSource:
    """A clip to continue, or else the simulated case of `seed`."""

    name: str
    seed: int
    clip: Pinned | None = None
    scene: Pinned | str | None = None

    def noise_seed(self, seed: int) -> int:
        """Under seed 0, a simulated case has the noise that `guide --seed` gives it."""
        return self.seed + (seed << 32)


@dataclass(frozen=True)
class Cell:
    """One clip to generate and score."""

    key: str
    case: CaseSource
    seed: int
    setting: Setting
    model: ModelSource
    code: dict[str, str]  # the `versions` that its key stands for


@dataclass(frozen=True)
class Plan:
    cells: list[Cell]  # each once, in the order to run them
    record: dict[str, Any]  # for sweep.json: all that a report needs


def make_plan(sweep: Sweep, memo: Memo) -> Plan:
    """Find and hash every input."""
    cases, code = _cases(sweep, memo), versions()
    check_runs(len(sweep.settings), len(cases), len(sweep.seeds))
    weights, vae = pin_model(sweep.model, memo), pin_model(sweep.vae, memo) if sweep.vae else None
    model = ModelSource(weights, vae, sweep.device, sweep.dtype, sweep.offload)
    loras = {each.lora: pin_lora(each.lora, memo) for each in sweep.settings if each.lora}
    cells: dict[str, Cell] = {}

    def key_of(case: CaseSource, seed: int, setting: Setting) -> str:
        lora = loras.get(setting.lora or "")
        inputs = [getattr(each, "sha256", each) for each in (weights, vae, model.dtype, lora, case.clip, case.scene)]
        key = hash_value([FOLDER_FORMAT, code, inputs, case.seed, seed, setting.values() | {"lora": None}])[:24]
        return cells.setdefault(key, Cell(key, case, seed, setting, replace(model, lora=lora), code)).key

    # An unguided setting would be its own control, so it is compared with the first setting's: a LoRA with none, say.
    controls = [(sweep.settings[0] if each == each.control() else each).control() for each in sweep.settings]
    pairs = [
        {"case": case.name, "seed": seed, "setting": index, "noise_seed": case.noise_seed(seed)}
        | {"control": key_of(case, seed, controls[index]), "run": key_of(case, seed, setting)}
        for case, seed, (index, setting) in product(cases, sweep.seeds, enumerate(sweep.settings))
    ]
    record = {
        "format": FOLDER_FORMAT,
        "name": sweep.name,
        "versions": code,
        "model": {"name": str(sweep.model or "built-in"), "sha256": weights.sha256},
        "loading": {"vae_sha256": vae and vae.sha256, "dtype": model.dtype},
        "loras": {name: lora.sha256 for name, lora in loras.items()},
        "cases": {case.name: case.clip and case.clip.sha256 for case in cases},
        "settings": [
            {"label": each.label, "values": each.values(), "control": control.shared}
            for each, control in zip(sweep.settings, controls, strict=True)
        ],
        "pairs": pairs,
    }
    # One LoRA after another, since changing it costs a load; within each, whole cases finish first.
    return Plan(sorted(cells.values(), key=lambda cell: cell.setting.lora or ""), record)


def _cases(sweep: Sweep, memo: Memo) -> list[CaseSource]:
    scene = sweep.scene if sweep.scene in (None, "billiards") else pin(str(sweep.scene), memo)
    assert isinstance(scene, Pinned | str | None)
    cases = [CaseSource(f"seed-{seed}", seed, scene=scene) for seed in sweep.simulated_seeds]
    paths = [clip for path in map(Path, sweep.clip_paths) for clip in _clips_in(path)]
    stems = Counter(path.stem for path in paths)
    seen: dict[str, Path] = {}
    for path in paths:
        clip, npz = pin(path, memo), npz_beside(path)
        if clip.sha256 in seen:
            raise InputError(f"{path} is the same clip as {seen[clip.sha256]}, and would count twice; drop one")
        seen[clip.sha256] = path
        # A clip's noise follows from its content, so that adding or renaming clips changes no other's.
        name, seed = path.stem if stems[path.stem] == 1 else str(path), int(clip.sha256[:7], 16)
        cases.append(CaseSource(name, seed, clip, scene or (pin(npz, memo) if npz else None)))
    return cases


def _clips_in(path: Path) -> list[Path]:
    clips = find_clips(path) if path.is_dir() else [path]
    if not clips:
        raise InputError(f"{path} holds no clips; check the path")
    return clips
