"""Train a LoRA on preference pairs."""

import json
import os
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from diffusers.loaders.lora_base import LORA_ADAPTER_METADATA_KEY
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file

from ..errors import InputError
from ..extras import require
from ..models import Adapter, add_lora, load_model, save_lora
from ..models.checkpoint import Progress
from ..models.lora import LORA_FILE
from ..models.training import TrainingJob, fit
from ..report import write_csv
from ..runs import atomic_folder, claim, write_json
from ..runs.store import hash_value
from .generator import Generator
from .latents import cache_pairs
from .loss import PreferenceObjective
from .pairs import PairSet
from .plots import write_curves
from .provenance import TRAINING, TRAINING_FORMAT, seen_by
from .reward import RolloutJudge
from .settings import Training
from .validation import Validation, hold_out

_PRECISIONS = {torch.bfloat16: "bf16", torch.float16: "fp16"}
CHECKPOINT, _LOG, _PLOT = "checkpoint.safetensors", "log.csv", "training.png"
_FREE_TO_CHANGE = ("gradient_checkpointing", "accumulation")  # on resuming; the batches of a step must add up alike


def train(pairs: PairSet, training: Training, out: Path, generator: Generator | None = None) -> dict[str, Any]:
    """Write `out`/lora, the log and its plot, going on from the checkpoint there; return what training.json holds.

    `generator` replaces the pairs' own. If it has a LoRA, training starts from that.
    """
    require("dpo", "peft")
    generator = generator or pairs.generator
    if training.local and not (generator.built_in and pairs.reward.by_rollout):
        raise InputError("local preferences need the built-in model and the rollout judge's scores; add --no-local")
    local = RolloutJudge(pairs.reward.scene, pairs.reward.detector) if training.local else None
    accelerator = _accelerator(generator, training)
    identity = {name: value for name, value in asdict(training).items() if name not in _FREE_TO_CHANGE}
    identity |= generator.hashes | {"batches a step": training.accumulation * accelerator.num_processes}
    if generator.context is not None:
        identity["context"] = generator.context
    identity["pairs"] = hash_value([[pair.sha256, pair.prompt, pair.weight] for pair in pairs.pairs])
    with ExitStack() as stack:
        if accelerator.is_main_process:
            stack.enter_context(claim(out))
        if (out / "lora").exists():
            return _finished(out, hash_value(identity))
        _check_folder(out)
        adapter = load_model(generator.model, None, accelerator.device, generator.dtype, vae=generator.vae)
        if generator.context is not None:
            adapter.context_frames = generator.context
        _add_lora(adapter, generator, training)
        kept, sources = hold_out(adapter, pairs.pairs, training.validation_cases, generator.context != 0)
        with accelerator.main_process_first():
            cached = cache_pairs(adapter, generator, kept, pairs.folder / "latents", local)
        objective = PreferenceObjective(adapter, cached, training)
        learning = [parameter for parameter in objective.parameters() if parameter.requires_grad]
        reward = pairs.reward.build(pairs.folder / "cache")
        job = TrainingJob(
            "dpo",
            objective,
            [decaying_adamw(learning, training)],
            training.train_steps,
            training.seed,
            accumulation=training.accumulation,
            validate=Validation(adapter, generator, reward, sources, accelerator) if sources else None,
            validations=training.validations,
            settings=identity,
        )
        progress = fit(job, out / CHECKPOINT, accelerator)
        record = {"format": TRAINING_FORMAT, "identity": hash_value(identity), "training": asdict(training)}
        record |= {"generator": asdict(generator), "hashes": generator.hashes, "pairs": len(kept)}
        record |= {"last": progress.log[-1], "validation": progress.validation, "kept": progress.best_row}
        record["seen"] = sorted({*pairs.seen, *seen_by(generator.lora), *(each.fingerprint for each in sources)})
        if accelerator.is_main_process:
            _write_results(adapter, progress, record, out)
        accelerator.wait_for_everyone()
    return record


def _check_folder(out: Path) -> None:
    """Meet now what would otherwise show only after training."""
    if out.exists() and not (out.is_dir() and os.access(out, os.W_OK)):
        raise InputError(f"{out} is not a folder that may be written to; choose another --out")
    for file in (out / _LOG, out / _PLOT):
        if file.exists() and not (out / CHECKPOINT).exists():
            raise InputError(f"{file} already exists; move it, or choose another --out")


def decaying_adamw(parameters: list[torch.nn.Parameter], training: Training) -> torch.optim.AdamW:
    """The rate follows the optimiser's own count of steps, which a checkpoint restores."""
    optimizer = torch.optim.AdamW(parameters, training.learning_rate, betas=(0.9, 0.99), fused=True)

    def set_rate(*_: Any) -> None:
        left = 1 - int(next(iter(optimizer.state.values()), {"step": 0})["step"]) / training.train_steps
        optimizer.param_groups[0]["lr"] = training.learning_rate * min(left / training.decay, 1)

    if training.decay:
        optimizer.register_step_pre_hook(set_rate)
    return optimizer


def _accelerator(generator: Generator, training: Training) -> Accelerator:
    cpu = (generator.device or ("cuda" if torch.cuda.is_available() else "cpu")) == "cpu"
    own = generator.dtype or ("float32" if cpu or generator.built_in else "bfloat16")
    precision = training.mixed_precision or _PRECISIONS.get(getattr(torch, own), "no")
    if precision == "fp16" and cpu:
        raise InputError("fp16 training needs a GPU; choose --mixed-precision bf16 or no")
    if not cpu and generator.device not in (None, "cuda"):
        raise InputError(f"training cannot take --device {generator.device}; give cuda, and set CUDA_VISIBLE_DEVICES")
    return Accelerator(mixed_precision=precision, cpu=cpu)


def _add_lora(adapter: Adapter, generator: Generator, training: Training) -> None:
    from peft import get_peft_model_state_dict

    torch.manual_seed(training.seed)
    denoiser = add_lora(adapter, training.rank, training.targets)
    if training.gradient_checkpointing:
        if not denoiser._supports_gradient_checkpointing:
            raise InputError(f"{type(denoiser).__name__} has no gradient checkpointing; drop the flag")
        denoiser.enable_gradient_checkpointing()
    if not generator.lora:
        return
    file = Path(generator.lora, LORA_FILE) if Path(generator.lora).is_dir() else Path(generator.lora)
    try:
        start = {name.partition(".")[2]: value for name, value in load_file(file).items()}
        with safe_open(file, "pt") as opened:
            stored = json.loads((opened.metadata() or {}).get(LORA_ADAPTER_METADATA_KEY, "{}"))
    except SafetensorError as error:
        raise InputError(f"{file} is not a safetensors file ({error}); name a LoRA that this command wrote") from None
    own = get_peft_model_state_dict(denoiser)
    if {name: value.shape for name, value in own.items()} != {name: value.shape for name, value in start.items()}:
        raise InputError(f"{file} has another rank or other layers; give the --rank and --targets that made it")
    # peft scales a LoRA by these settings, and the one that is trained here has a scale of 1.
    config = {name.partition(".")[2]: value for name, value in stored.items()}
    if config.get("lora_alpha") != config.get("r") or config.get("use_rslora") or config.get("alpha_pattern"):
        raise InputError(f"{file} has a scale other than 1 (lora_alpha over rank); name a LoRA that this command wrote")
    for name, value in own.items():
        value.copy_(start[name])


def _finished(out: Path, identity: str) -> dict[str, Any]:
    try:
        if (record := json.loads((out / "lora" / TRAINING).read_bytes()))["identity"] == identity:
            return record
    except OSError, ValueError, KeyError, TypeError:
        pass
    raise InputError(f"{out / 'lora'} comes from other pairs or settings; choose another --out")


def _write_results(adapter: Adapter, progress: Progress, record: dict[str, Any], out: Path) -> None:
    write_csv(out / _LOG, progress.log)
    write_curves(out / _PLOT, progress.log, progress.validation)
    with atomic_folder(out / "lora") as draft:
        save_lora(adapter, draft)
        write_json(draft / TRAINING, record)
