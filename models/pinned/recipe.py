"""Trains a Wan transformer of any size to continue clips, under a frozen VAE."""

import zlib
from collections.abc import Callable, Sequence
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
from ..muon import optimizers_for
from ..noising import prediction_errors
from ..pixels import to_video
from ..sources import Source
from ..training import TrainingJob, fit, save_pipeline
from .loading import load_wan_vae
from .pipeline import SHIFT, PinnedWanAdapter, PinnedWanPipeline
from .weights import HEAD_WIDTH

LatentSource = Callable[[np.random.Generator], Tensor]  # draws a batch (B, C, F, H, W), on the device
_LATER = "text_dim", "contexts", "decay"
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
    text_dim: int = 4096
    contexts: tuple[int, ...] = (5,)  # how many frames are given; each batch draws one
    decay: float = 0.0  # the share of the steps over which the learning rate falls to zero

    def transformer(self, channels: int) -> Any:
        """With random weights."""
        heads = self.heads or max(self.width // HEAD_WIDTH, 1)
        if self.width % (2 * heads) or self.width // heads < 6:
            raise InputError(f"a width of {self.width} does not split into {heads} heads of an even width from 6 up")
        return WanTransformer3DModel(
            num_attention_heads=heads,
            attention_head_dim=self.width // heads,
            in_channels=channels,
            out_channels=channels,
            text_dim=self.text_dim,
            ffn_dim=self.ffn_width or self.width * 35 // 6,
            num_layers=self.layers,
        )

    def untrained(self, channels: int) -> Any:
        """Where training starts. With no text, cross-attention could only add a constant, so it is frozen."""
        torch.manual_seed(self.seed)
        transformer = self.transformer(channels)
        for name, weight in transformer.named_parameters():
            weight.requires_grad_(".attn2." not in name and "text_embedder" not in name and ".norm2." not in name)
            if name.endswith((".attn2.to_out.0.weight", "proj_out.weight")):
                nn.init.zeros_(weight)
        return transformer


class FlowObjective(nn.Module):
    """The flow-matching loss on the generated slices of clips, at the noise levels that the sampler visits."""

    def __init__(self, pipe: PinnedWanPipeline, batches: LatentSource, contexts: Sequence[int]) -> None:
        super().__init__()
        self.transformer, self.adapter = pipe.transformer, PinnedWanAdapter(pipe)
        self.batches, self.contexts = batches, contexts

    def forward(self, rng: np.random.Generator) -> Tensor:
        clean = self.batches(rng).float()
        batch, generator = len(clean), torch.Generator(clean.device).manual_seed(int(rng.integers(2**63)))
        noise = torch.randn(clean.shape, generator=generator, device=clean.device)
        times = torch.from_numpy((np.arange(batch) + rng.random(batch)) / batch)
        # A quarter are unshifted, or the last steps' levels, which set the picture's sharpness, would be rare.
        shifts = torch.from_numpy(rng.choice([1, SHIFT], batch, p=[0.25, 0.75]))
        levels = shifts * times / (1 + (shifts - 1) * times)
        self.adapter.context_frames = int(rng.choice(self.contexts))
        return prediction_errors(self.adapter, clean, noise, levels, self.adapter.blank_prompts(batch)).mean()


def train_wan(
    recipe: WanRecipe, vae: Source, out: Path, bf16: bool = False, compiled: bool = False, overwrite: bool = False
) -> Path:
    """Train on simulated billiards, going on from the checkpoint in `out`; return the folder of the saved pipeline."""
    folder = out / "pipeline"
    refuse_existing([folder], overwrite)
    accelerator, frozen = Accelerator(mixed_precision="bf16" if bf16 else "no"), load_wan_vae(vae)
    pipe = PinnedWanPipeline.around(recipe.untrained(frozen.config.z_dim), frozen)

    def batches(rng: np.random.Generator) -> Tensor:
        seeds = rng.integers(*_TRAINING_SEEDS, recipe.batch).tolist()
        clips = np.stack([draw(billiards(), billiards_path(seed, recipe.frames)[0]) for seed in seeds])
        with torch.autocast(accelerator.device.type, enabled=False):  # as at sampling
            return PinnedWanAdapter(pipe).encode(to_video(clips))

    checkpoint = out / "checkpoints" / "wan.safetensors"
    train_transformer(recipe, pipe, batches, checkpoint, accelerator, compiled)
    if accelerator.is_main_process:
        save_pipeline(pipe, folder, [checkpoint])
    return folder


def train_transformer(
    recipe: WanRecipe,
    pipe: PinnedWanPipeline,
    batches: LatentSource,
    checkpoint: Path,
    accelerator: Accelerator,
    compiled: bool = False,
) -> None:
    """Train the pipeline's transformer, which is `recipe.untrained`. Its VAE has the interface of Wan's."""
    transformer: Any = pipe.transformer
    vae: Any = pipe.vae
    vae.requires_grad_(False).to(accelerator.device)
    objective = FlowObjective(pipe, batches, recipe.contexts)
    if objective.adapter.slices_in(recipe.frames) <= objective.adapter.slices_in(max(recipe.contexts)):
        raise InputError(f"clips of {recipe.frames} frames hold nothing beyond the context; make them longer")
    trained = {name: weight for name, weight in transformer.named_parameters() if weight.requires_grad}
    matrices = [name for name in trained if name.startswith("blocks.") and trained[name].ndim == 2]
    optimizers = optimizers_for(trained, matrices, recipe.learning_rate or 0.4 / recipe.width)
    # A setting that format 1's first checkpoints lack is stored only where it is not what they were made with.
    settings = {
        name: value for name, value in asdict(recipe).items() if name not in _LATER or value != getattr(WanRecipe, name)
    }
    settings |= {"the VAE's checksum": zlib.crc32(next(vae.parameters()).cpu().numpy().tobytes())}
    job = TrainingJob(
        "transformer", objective, optimizers, recipe.steps, recipe.seed, settings=settings, decay=recipe.decay
    )
    processors = transformer.attn_processors
    transformer.set_attn_processor({name: _silent if ".attn2." in name else each for name, each in processors.items()})
    if compiled:
        transformer.compile_repeated_blocks()
    fit(job, checkpoint, accelerator)
    transformer.set_attn_processor(processors)
    transformer.requires_grad_(False).eval()


def _silent(attention: Any, *_: Any, **__: Any) -> Tensor:
    """What the untrained cross-attention gives, at no cost."""
    return attention.to_out[0].bias
