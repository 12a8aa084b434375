"""Trains a Wan transformer of any size to continue clips, under a frozen VAE."""

import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from diffusers.models.transformers.transformer_wan import WanTransformer3DModel
from torch import Tensor, nn

from ...errors import InputError
from ...runs import refuse_existing
from ...sim import CLIP_FRAMES, billiards, billiards_path, draw
from ..noising import prediction_errors
from ..pixels import to_video
from ..sources import Source
from ..training import TrainingJob, fit, save_pipeline
from .loading import load_wan_vae
from .pipeline import SHIFT, PinnedWanAdapter, PinnedWanPipeline
from .weights import HEAD_WIDTH

ClipSource = Callable[[np.random.Generator], np.ndarray]  # draws uint8 frames (T, H, W, 3)
_TRAINING_SEEDS = (2**32, 2**62)  # far above those of any case that is tuned or reported on


@dataclass(frozen=True)
class WanRecipe:
    """The published size is 1536 wide, with 30 layers."""

    steps: int
    width: int = 256
    layers: int = 6
    heads: int | None = None  # 128 wide, as in every released Wan
    ffn_width: int | None = None  # 35/6 of the width, as at the published size
    batch: int = 4  # on each process
    frames: int = CLIP_FRAMES
    learning_rate: float | None = None  # 0.4 / width
    seed: int = 0

    def transformer(self, channels: int, text_dim: int = 4096) -> Any:
        """With random weights."""
        heads = self.heads or max(self.width // HEAD_WIDTH, 1)
        if self.width % (2 * heads) or self.width // heads < 6:
            raise InputError(f"a width of {self.width} does not split into {heads} heads of an even width from 6 up")
        return WanTransformer3DModel(
            num_attention_heads=heads,
            attention_head_dim=self.width // heads,
            in_channels=channels,
            out_channels=channels,
            text_dim=text_dim,
            ffn_dim=self.ffn_width or self.width * 35 // 6,
            num_layers=self.layers,
        )


class FlowObjective(nn.Module):
    """The flow-matching loss on the generated slices of fresh clips, at the noise levels that the sampler visits."""

    def __init__(self, pipe: PinnedWanPipeline, clips: ClipSource, batch: int) -> None:
        super().__init__()
        self.transformer, self.adapter, self.clips, self.batch = pipe.transformer, PinnedWanAdapter(pipe), clips, batch

    def forward(self, rng: np.random.Generator) -> Tensor:
        video = to_video(np.stack([self.clips(rng) for _ in range(self.batch)]))
        with torch.autocast(self.adapter.device.type, enabled=False):  # as at sampling
            clean = self.adapter.encode(video)
        noise = torch.from_numpy(rng.standard_normal(clean.shape, np.float32)).to(clean)
        times = torch.from_numpy((np.arange(self.batch) + rng.random(self.batch)) / self.batch)
        # A quarter are unshifted, or the last steps' levels, which set the picture's sharpness, would be rare.
        shifts = torch.from_numpy(rng.choice([1, SHIFT], self.batch, p=[0.25, 0.75]))
        levels = shifts * times / (1 + (shifts - 1) * times)
        return prediction_errors(self.adapter, clean, noise, levels, self.adapter.blank_prompts(self.batch)).mean()


def train_wan(
    recipe: WanRecipe, vae: Source, out: Path, bf16: bool = False, compiled: bool = False, overwrite: bool = False
) -> Path:
    """Train on simulated billiards, going on from the checkpoint in `out`; return the folder of the saved pipeline."""
    folder = out / "pipeline"
    refuse_existing([folder], overwrite)

    def clips(rng: np.random.Generator) -> np.ndarray:
        return draw(billiards(), billiards_path(int(rng.integers(*_TRAINING_SEEDS)), recipe.frames)[0])

    accelerator = Accelerator(mixed_precision="bf16" if bf16 else "no")
    checkpoint = out / "checkpoints" / "wan.safetensors"
    pipe = train_transformer(recipe, load_wan_vae(vae), clips, checkpoint, accelerator, compiled)
    if accelerator.is_main_process:
        save_pipeline(pipe, folder, [checkpoint])
    return folder


def train_transformer(
    recipe: WanRecipe, vae: Any, clips: ClipSource, checkpoint: Path, accelerator: Accelerator, compiled: bool = False
) -> PinnedWanPipeline:
    """The pipeline around a newly trained transformer. `vae` has the interface of Wan's."""
    torch.manual_seed(recipe.seed)
    transformer = recipe.transformer(vae.config.z_dim)
    pipe = PinnedWanPipeline.around(transformer, vae.requires_grad_(False).to(accelerator.device))
    objective = FlowObjective(pipe, clips, recipe.batch)
    if objective.adapter.slices_in(recipe.frames) <= objective.adapter.given_slices:
        raise InputError(f"clips of {recipe.frames} frames hold nothing beyond the context; make them longer")
    nn.init.zeros_(transformer.proj_out.weight)
    # With no text, cross-attention only adds a constant, which the other layers can learn.
    for name, weight in transformer.named_parameters():
        weight.requires_grad_(".attn2." not in name and "text_embedder" not in name and ".norm2." not in name)
    for block in transformer.blocks:
        nn.init.zeros_(block.attn2.to_out[0].weight)
    trained = {name: weight for name, weight in transformer.named_parameters() if weight.requires_grad}
    matrices = [trained.pop(name) for name in list(trained) if name.startswith("blocks.") and trained[name].ndim == 2]
    rate = recipe.learning_rate or 0.4 / recipe.width
    optimizers = [
        torch.optim.Muon(matrices, lr=rate, weight_decay=0.02, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(trained.values(), lr=rate / 2, betas=(0.9, 0.99), weight_decay=0),
    ]
    if compiled:
        transformer.compile_repeated_blocks()
    settings = asdict(recipe) | {"the VAE's checksum": zlib.crc32(next(vae.parameters()).cpu().numpy().tobytes())}
    fit(
        TrainingJob("transformer", objective, optimizers, recipe.steps, recipe.seed, settings=settings),
        checkpoint,
        accelerator,
    )
    transformer.requires_grad_(False).eval()
    return pipe
