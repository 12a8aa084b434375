"""The one training loop: on Accelerate, with accumulation, a log, validation, and exact resume."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch.optim import Optimizer
from tqdm import tqdm

from ..errors import InputError
from ..runs import atomic_folder
from .checkpoint import Progress, restore_checkpoint, save_checkpoint, saving, trained_weights

_SECONDS_BETWEEN_CHECKPOINTS = 60
_QUICK_SAVE_SECONDS = 6  # a slower save, of a large model's many gigabytes, stretches that gap in proportion
_LOG_ROWS = 200  # each is the mean of the steps since the last


@dataclass(frozen=True)
class TrainingJob:
    """`objective(rng)` draws a batch from a NumPy generator and keeps no random state. It returns the loss, or a
    mapping with "loss" and other scalars to log.

    A step averages `accumulation` batches on each process. Batches are numbered across both, so two processes draw
    what one process with twice the accumulation does. `validate()` runs on every process, before the first step and
    `validations` times after; the weights whose "error" is lowest are the result. `settings` is whatever else must be
    unchanged for a checkpoint to be resumed. Over the last `decay` share of the steps, learning rates fall to zero.
    """

    name: str
    objective: nn.Module
    optimizers: Sequence[Optimizer]
    steps: int
    seed: int = 0
    accumulation: int = 1
    validate: Callable[[], Mapping[str, float]] | None = None
    validations: int = 1
    settings: Mapping[str, Any] = field(default_factory=dict)
    decay: float = 0.0


def fit(job: TrainingJob, checkpoint: Path, accelerator: Accelerator) -> Progress:
    """Run the job to its last step, going on from `checkpoint` if that file exists."""
    objective = accelerator.prepare(job.objective)
    optimizers = [accelerator.prepare(optimizer) for optimizer in job.optimizers]
    identity = {"name": job.name, "steps": job.steps, "seed": job.seed, **job.settings}
    weights = trained_weights(job.objective)
    progress = Progress()
    if checkpoint.exists():
        progress = restore_checkpoint(checkpoint, identity, weights, job.optimizers)
        if accelerator.scaler and progress.scaler:
            accelerator.scaler.load_state_dict(progress.scaler)
    elif job.validate:
        progress.validated(job.validate(), weights)
    checks = {math.ceil(job.steps * (turn + 1) / job.validations) for turn in range(job.validations)}
    next_save, quiet = time.monotonic() + _SECONDS_BETWEEN_CHECKPOINTS, not accelerator.is_main_process
    steps = range(progress.done, job.steps)
    rates = [(group, group["lr"]) for optimizer in job.optimizers for group in optimizer.param_groups]
    with tqdm(steps, job.name, job.steps, initial=progress.done, mininterval=5, disable=quiet) as bar:
        for step in bar:
            values = _accumulate(job, objective, step, accelerator)
            norm = accelerator.clip_grad_norm_(objective.parameters(), 1.0)
            # In float16, the scaler skips a step whose gradient overflowed.
            if not math.isfinite(values["loss"]) or not (accelerator.scaler or math.isfinite(norm)):
                raise InputError(
                    f"the {job.name} loss or its gradient is not finite at step {step}, which was not applied; "
                    "start again in another --out, with a lower learning rate or a higher precision"
                )
            if (left := 1 - step / job.steps) < job.decay:
                for group, rate in rates:
                    group["lr"] = rate * left / job.decay
            for optimizer in optimizers:
                optimizer.step()
                optimizer.zero_grad()
            progress.stepped(values, log=step % math.ceil(job.steps / _LOG_ROWS) == 0 or step + 1 == job.steps)
            bar.set_postfix(loss=f"{progress.log[-1]['loss']:.4g}", refresh=False)
            if job.validate and progress.done in checks:
                progress.validated(job.validate(), weights)
            now = time.monotonic()
            if (progress.done in checks or now > next_save) and accelerator.is_main_process:
                progress.scaler = accelerator.scaler.state_dict() if accelerator.scaler else {}
                save_checkpoint(checkpoint, identity, weights, job.optimizers, progress)
                next_save = now + _SECONDS_BETWEEN_CHECKPOINTS * max((time.monotonic() - now) / _QUICK_SAVE_SECONDS, 1)
    for name, value in progress.best.items():
        weights[name].copy_(value)
    accelerator.wait_for_everyone()
    return progress


def save_pipeline(pipe: Any, folder: Path, checkpoints: Sequence[Path]) -> None:
    """Save a trained pipeline whole, then drop its checkpoints, so that the next run in that folder starts afresh."""
    with saving(folder), atomic_folder(folder) as draft:
        pipe.save_pretrained(draft)
    for checkpoint in checkpoints:
        checkpoint.unlink()
        with suppress(OSError):
            checkpoint.parent.rmdir()


def _accumulate(job: TrainingJob, objective: nn.Module, step: int, accelerator: Accelerator) -> dict[str, float]:
    """Leave one step's gradient in the parameters, and return its scalars, averaged over all its batches."""
    batches: list[Mapping[str, Tensor]] = []
    for turn in range(job.accumulation):
        number = accelerator.process_index * job.accumulation + turn
        with accelerator.no_sync(objective) if turn + 1 < job.accumulation else nullcontext():
            result = objective(np.random.default_rng([job.seed, step, number]))
            batches.append(result if isinstance(result, Mapping) else {"loss": result})
            accelerator.backward(batches[-1]["loss"] / job.accumulation)
    table = torch.stack([torch.stack([value.detach().float() for value in batch.values()]) for batch in batches])
    return dict(zip(batches[0], accelerator.reduce(table.mean(0), "mean").tolist(), strict=True))
