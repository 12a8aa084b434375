"""How the drop model is trained from scratch: the autoencoder, and then the transformer on its latents."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch.nn import functional

from ...runs import refuse_existing
from ..muon import optimizers_for
from ..pinned.recipe import WanRecipe, train_transformer
from ..training import TrainingJob, fit, save_pipeline
from .autoencoder import GROUP, ConvAutoencoder
from .pipeline import DropPipeline
from .render import render
from .world import FRAMES, Worlds, training_worlds

BATCH = 256
_MOST_CLIPS = 2**18  # whose latents take 11 GB of the device's memory
_EPOCHS = 8  # a short run, as on a CPU, makes only enough clips to see each this often
_LATENT_NOISE = 0.15  # under which the decoder learns, so that it forgives a sampler's small errors


def drop_recipe(steps: int, batch: int = BATCH, seed: int = 0) -> WanRecipe:
    """Deep and narrow, to fit 12 MB in float16. It reads no text, so its text input has next to no weights."""
    shape = {"width": 192, "layers": 9, "heads": 4, "ffn_width": 512, "text_dim": 8}
    return WanRecipe(steps, **shape, batch=batch, frames=FRAMES, contexts=(0, 1, 5), decay=0.6, seed=seed)


class Reconstruction(nn.Module):
    """Pixel error through a noisy latent, which is kept at unit scale."""

    def __init__(self, autoencoder: ConvAutoencoder, worlds: Worlds, batch: int, compiled: bool) -> None:
        super().__init__()
        self.autoencoder, self.worlds, self.batch = autoencoder, worlds, batch
        self.losses: Callable[..., dict[str, Tensor]] = torch.compile(self._losses) if compiled else self._losses

    def forward(self, rng: np.random.Generator) -> dict[str, Tensor]:
        device = self.worlds.centers.device
        worlds = self.worlds[torch.from_numpy(rng.integers(len(self.worlds), size=self.batch)).to(device)]
        # The frames of one latent frame of each clip; of the first, that is frame 0 four times.
        last = GROUP * rng.integers(FRAMES // GROUP + 1, size=(self.batch, 1))
        frames = torch.from_numpy((last + np.arange(1 - GROUP, 1)).clip(0)).to(device)
        centers = worlds.centers.take_along_dim(frames[..., None, None], dim=1)
        torch.manual_seed(int(rng.integers(2**63)))
        return self.losses(Worlds(worlds.laws, worlds.looks, centers))

    def _losses(self, worlds: Worlds) -> dict[str, Tensor]:
        groups = render(worlds.laws, worlds.looks, worlds.centers).transpose(1, 2).flatten(1, 2)
        latents = self.autoencoder.encoder(groups).float()
        decoded = self.autoencoder.decoder(latents + _LATENT_NOISE * torch.randn_like(latents))
        error = functional.mse_loss(decoded.float(), groups)
        return {"loss": error.log() + 4 * (latents.square().mean() - 1).square(), "psnr": 10 * (4 / error).log10()}


def train_drop(
    recipe: WanRecipe,
    autoencoder_steps: int,
    out: Path,
    bf16: bool = False,
    compiled: bool = False,
    overwrite: bool = False,
) -> Path:
    """Train both networks, going on from the checkpoints in `out`, and return the folder of the saved pipeline."""
    folder = out / "pipeline"
    checkpoints = [out / "checkpoints" / f"{part}.safetensors" for part in ("autoencoder", "transformer")]
    refuse_existing([folder], overwrite)
    accelerator = Accelerator(mixed_precision="bf16" if bf16 else "no")
    count = min(recipe.batch * -(-max(recipe.steps, autoencoder_steps) // _EPOCHS), _MOST_CLIPS)
    worlds = training_worlds(recipe.seed, count, accelerator.device)

    torch.manual_seed(recipe.seed)
    vae = ConvAutoencoder()
    weights = dict(vae.named_parameters())
    optimizers = optimizers_for(weights, [name for name in weights if weights[name].ndim > 1], rate=1.5e-3)
    objective = Reconstruction(vae, worlds, recipe.batch, compiled)
    settings = {"batch": recipe.batch, "clips": count}
    job = TrainingJob(
        "autoencoder", objective, optimizers, autoencoder_steps, recipe.seed, settings=settings, decay=0.6
    )
    fit(job, checkpoints[0], accelerator)

    latents = _encoded(vae, worlds, recipe.batch, compiled, accelerator)

    def batches(rng: np.random.Generator) -> Tensor:
        return latents[torch.from_numpy(rng.integers(count, size=recipe.batch)).to(latents.device)]

    pipe = DropPipeline.around(recipe.untrained(vae.config.z_dim), vae)
    train_transformer(recipe, pipe, batches, checkpoints[1], accelerator, compiled)
    if accelerator.is_main_process:
        for network in (pipe.transformer, pipe.vae):
            nn.Module.half(network)
        save_pipeline(pipe, folder, checkpoints)
    return folder


@torch.no_grad()
def _encoded(vae: ConvAutoencoder, worlds: Worlds, batch: int, compiled: bool, accelerator: Accelerator) -> Tensor:
    """Every clip's latents (N, C, F, H, W) in float16, made once so that the transformer never waits for them."""
    draw, parts = torch.compile(render) if compiled else render, []
    for start in range(0, len(worlds), batch):
        some = worlds[start : start + batch]
        video = draw(some.laws, some.looks, some.centers)
        with accelerator.autocast():
            parts.append(vae.encode(video).latent_dist.mode().half())
    return torch.cat(parts)
