"""How the built-in model is trained from scratch."""

from dataclasses import dataclass
from pathlib import Path

import torch
from accelerate import Accelerator
from diffusers.schedulers.scheduling_flow_match_euler_discrete import FlowMatchEulerDiscreteScheduler

from ...runs import refuse_existing
from ..training import TrainingJob, fit, save_pipeline
from .autoencoder import HeatmapAutoencoder
from .denoiser import HeatmapDenoiser
from .objectives import AutoencoderObjective, DenoiserObjective
from .pipeline import BilliardsPipeline


@dataclass(frozen=True)
class Recipe:
    denoiser_steps: int
    autoencoder_steps: int
    seed: int = 0
    bf16: bool = False
    compiled: bool = False


def train(recipe: Recipe, out: Path, overwrite: bool = False) -> Path:
    """Train both networks, going on from the checkpoints in `out`, and return the folder of the saved pipeline."""
    folder = out / "pipeline"
    checkpoints = [out / "checkpoints" / f"{part}.safetensors" for part in ("autoencoder", "denoiser")]
    refuse_existing([folder], overwrite)
    accelerator = Accelerator(mixed_precision="bf16" if recipe.bf16 else "no")
    autoencoder = train_autoencoder(checkpoints[0], recipe.autoencoder_steps, recipe.seed, accelerator)
    denoiser = train_denoiser(checkpoints[1], recipe.denoiser_steps, recipe.seed, accelerator, recipe.compiled)
    if accelerator.is_main_process:
        save_pipeline(assemble(autoencoder, denoiser), folder, checkpoints)
    return folder


def assemble(autoencoder: HeatmapAutoencoder, denoiser: HeatmapDenoiser) -> BilliardsPipeline:
    """The pipeline around two networks, with the published experiments' scheduler."""
    return BilliardsPipeline(autoencoder, denoiser, FlowMatchEulerDiscreteScheduler(shift=5.0))


def train_denoiser(
    checkpoint: Path, steps: int, seed: int, accelerator: Accelerator, compiled: bool
) -> HeatmapDenoiser:
    torch.manual_seed(seed)
    denoiser = HeatmapDenoiser()
    with torch.no_grad():
        denoiser.final_head.weight.zero_()
        for stage in denoiser.stages:
            stage.cell_head.weight.mul_(0.1)
    matrices = [p for p in denoiser.parameters() if p.ndim == 2 and min(p.shape) >= 32]
    others = [p for p in denoiser.parameters() if p.ndim != 2 or min(p.shape) < 32]
    optimizers = [
        torch.optim.Muon(matrices, lr=3e-3, weight_decay=0.02, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, lr=2e-3, betas=(0.9, 0.99), weight_decay=0, fused=True),
    ]
    objective = DenoiserObjective(denoiser, compiled=compiled)
    fit(TrainingJob("denoiser", objective, optimizers, steps, seed), checkpoint, accelerator)
    return denoiser


def train_autoencoder(checkpoint: Path, steps: int, seed: int, accelerator: Accelerator) -> HeatmapAutoencoder:
    torch.manual_seed(seed)
    autoencoder = HeatmapAutoencoder()
    decoder = autoencoder.decoder
    scalars = [decoder.log_gain, decoder.level, decoder.colors, decoder.ground]
    groups = [
        {"params": list(autoencoder.encoder.parameters()), "lr": 3e-3},
        {"params": scalars, "lr": 5e-3},
        {"params": [decoder.spread], "lr": 3e-4},
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0, fused=True)
    fit(
        TrainingJob("autoencoder", AutoencoderObjective(autoencoder), [optimizer], steps, seed), checkpoint, accelerator
    )
    return autoencoder
