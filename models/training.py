"""The one training loop: on Accelerate, with atomic checkpoints and exact resume."""

import json
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.optim import Optimizer
from tqdm import tqdm

from ..errors import InputError
from ..runs import atomic_path

_CHECKPOINT_FORMAT = 1
_SECONDS_BETWEEN_CHECKPOINTS = 60


def warm_then_decay(step: int, steps: int) -> float:
    """The learning rate's factor: a short ramp up, a plateau, then a straight line to zero."""
    return min((step + 1) / max(0.01 * steps, 1), 1.0, (steps - step) / (0.7 * steps))


@dataclass(frozen=True)
class TrainingJob:
    """`objective(rng)` draws a batch from a NumPy generator and returns its loss; it keeps no random state."""

    name: str
    objective: nn.Module
    optimizers: Sequence[Optimizer]
    steps: int
    seed: int = 0
    schedule: Callable[[int, int], float] = warm_then_decay


def fit(job: TrainingJob, checkpoint: Path, accelerator: Accelerator) -> None:
    """Run the job to its last step, going on from `checkpoint` if that file exists."""
    objective = accelerator.prepare(job.objective)
    groups = [group for optimizer in job.optimizers for group in optimizer.param_groups]
    rates = [group["lr"] for group in groups]
    optimizers = [accelerator.prepare(optimizer) for optimizer in job.optimizers]
    done = _restore(job, checkpoint) if checkpoint.exists() else 0
    saved_at, average = time.monotonic(), None
    quiet = not accelerator.is_main_process
    progress = tqdm(range(done, job.steps), job.name, job.steps, initial=done, mininterval=5, disable=quiet)
    for step in progress:
        for group, rate in zip(groups, rates, strict=True):
            group["lr"] = rate * job.schedule(step, job.steps)
        loss = objective(np.random.default_rng([job.seed, step, accelerator.process_index]))
        if not loss.isfinite():
            raise InputError(f"the {job.name} loss is not finite at step {step}; the last checkpoint is kept")
        accelerator.backward(loss)
        accelerator.clip_grad_norm_(objective.parameters(), 1.0)
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
        average = loss.item() if average is None else 0.99 * average + 0.01 * loss.item()
        progress.set_postfix(loss=f"{average:.4g}", refresh=False)
        due = time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS
        if (due or step + 1 == job.steps) and accelerator.is_main_process:
            _save(job, checkpoint, step + 1)
            saved_at = time.monotonic()
    accelerator.wait_for_everyone()


def _trained(job: TrainingJob) -> dict[str, Tensor]:
    return {f"weights/{name}": p.data for name, p in job.objective.named_parameters() if p.requires_grad}


def _identity(job: TrainingJob) -> dict[str, int | str]:
    return {"format": _CHECKPOINT_FORMAT, "name": job.name, "steps": job.steps, "seed": job.seed}


def _save(job: TrainingJob, checkpoint: Path, done: int) -> None:
    tensors = _trained(job)
    for number, optimizer in enumerate(job.optimizers):
        for index, state in optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{number}/{index}/{key}": value for key, value in state.items()}
    with atomic_path(checkpoint) as partial:
        metadata = {"job": json.dumps(_identity(job)), "done": str(done)}
        save_file({name: tensor.contiguous() for name, tensor in tensors.items()}, partial, metadata)


def _restore(job: TrainingJob, checkpoint: Path) -> int:
    try:
        with safe_open(checkpoint, "pt") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
    except SafetensorError as error:
        raise InputError(f"{checkpoint} is damaged ({error}); delete it to train that part again") from error
    weights = _trained(job)
    same_shapes = all(name in tensors and tensors[name].shape == value.shape for name, value in weights.items())
    if metadata.get("job") != json.dumps(_identity(job)) or not same_shapes:
        raise InputError(
            f"{checkpoint} comes from other settings, {metadata.get('job')}; repeat them or choose another --out"
        )
    for name, value in weights.items():
        value.copy_(tensors[name])
    for number, optimizer in enumerate(job.optimizers):
        optimizer.load_state_dict(optimizer.state_dict() | {"state": _optimizer_state(tensors, number)})
    return int(metadata["done"])


def _optimizer_state(tensors: Mapping[str, torch.Tensor], number: int) -> dict[int, dict[str, Tensor]]:
    state: dict[int, dict[str, Tensor]] = {}
    for name, value in tensors.items():
        if name.startswith(f"optimizer/{number}/"):
            index, key = name.split("/")[2:]
            state.setdefault(int(index), {})[key] = value
    return state
