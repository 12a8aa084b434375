"""A training run's whole state in one safetensors file."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.optim import Optimizer

from ..errors import InputError
from ..runs import atomic_path, plain

_FORMAT = 1


@dataclass
class Progress:
    """How far a run has come, and what it has seen. Every row has its "step"."""

    done: int = 0
    log: list[dict[str, float]] = field(default_factory=list)
    validation: list[dict[str, float]] = field(default_factory=list)
    unlogged: list[dict[str, float]] = field(default_factory=list)
    scaler: dict[str, float] = field(default_factory=dict)  # float16's loss scale and its history
    best: dict[str, Tensor] = field(default_factory=dict)  # the weights at `best_row`

    @property
    def best_row(self) -> dict[str, float] | None:
        return min(self.validation, key=lambda row: row["error"], default=None)

    def stepped(self, values: dict[str, float], log: bool) -> None:
        self.done += 1
        self.unlogged.append(values)
        if log:
            means = {name: sum(row[name] for row in self.unlogged) / len(self.unlogged) for name in values}
            self.log.append({"step": self.done, **means})
            self.unlogged.clear()

    def validated(self, values: Mapping[str, float], weights: Mapping[str, Tensor]) -> None:
        self.validation.append({"step": self.done, **values})
        if self.best_row is self.validation[-1]:
            self.best = {name: value.clone() for name, value in weights.items()}


def trained_weights(module: nn.Module) -> dict[str, Tensor]:
    """The parameters that training changes; writing to these tensors changes the module."""
    return {name: parameter.data for name, parameter in module.named_parameters() if parameter.requires_grad}


@contextmanager
def saving(path: Path) -> Iterator[None]:
    """safetensors reports a full disk with an exception of its own."""
    try:
        yield
    except SafetensorError as error:
        raise InputError(f"{path} cannot be written ({error}); make room, and run the same command again") from error


def save_checkpoint(
    path: Path,
    identity: Mapping[str, Any],
    weights: Mapping[str, Tensor],
    optimizers: Sequence[Optimizer],
    progress: Progress,
) -> None:
    """Write the file atomically. `identity` is what a resumed run must share with this one."""
    parts = {"weights": weights, "best": progress.best}
    for number, optimizer in enumerate(optimizers):
        parts |= {f"optimizer/{number}/{index}": state for index, state in optimizer.state_dict()["state"].items()}
    tensors = {f"{part}/{name}": value.contiguous() for part, named in parts.items() for name, value in named.items()}
    rows = {name: value for name, value in vars(progress).items() if name != "best"}
    with saving(path), atomic_path(path) as draft:
        save_file(tensors, draft, {"job": json.dumps(_stamped(identity)), "progress": json.dumps(rows)})


def restore_checkpoint(
    path: Path, identity: Mapping[str, Any], weights: Mapping[str, Tensor], optimizers: Sequence[Optimizer]
) -> Progress:
    """Put the file's state into `weights` and `optimizers`."""
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        job, stored = dict(json.loads(metadata["job"])), _part(tensors, "weights")
        progress = Progress(**json.loads(metadata["progress"]), best=_part(tensors, "best"))
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error}); delete it to train that part again") from error
    changed = [f"{name} was {job.get(name)}" for name, value in _stamped(identity).items() if job.get(name) != value]
    if changed or not all(name in stored and stored[name].shape == value.shape for name, value in weights.items()):
        cause = ", ".join(changed) or "another network"
        raise InputError(f"{path} comes from other settings ({cause}); repeat them or choose another --out")
    for name, value in weights.items():
        value.copy_(stored[name])
    for number, optimizer in enumerate(optimizers):
        state: dict[int, dict[str, Tensor]] = {}
        for name, value in _part(tensors, f"optimizer/{number}").items():
            index, key = name.split("/")
            state.setdefault(int(index), {})[key] = value
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return progress


def _stamped(identity: Mapping[str, Any]) -> dict[str, Any]:
    return {"format": _FORMAT, **plain(identity)}


def _part(tensors: Mapping[str, Tensor], part: str) -> dict[str, Tensor]:
    return {name.removeprefix(f"{part}/"): value for name, value in tensors.items() if name.startswith(f"{part}/")}
