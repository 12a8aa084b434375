"""The losses that train the built-in model, each on freshly simulated billiards."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...sim import CLIP_FRAMES, billiards, billiards_path, draw
from .autoencoder import HeatmapAutoencoder
from .denoiser import HeatmapDenoiser
from .heatmaps import cell_centers, heatmaps, to_cells

# Far above the seeds of any case that is tuned or reported on.
_TRAINING_SEEDS = (2**32, 2**62)


def _paths(rng: np.random.Generator, clips: int, frames: int) -> np.ndarray:
    """True centres (clips, frames, N, 2), world units."""
    return np.stack([billiards_path(int(seed), frames)[0] for seed in rng.integers(*_TRAINING_SEEDS, clips)])


def _normal(rng: np.random.Generator, like: Tensor) -> Tensor:
    return torch.randn(like.shape, generator=torch.Generator().manual_seed(int(rng.integers(2**62)))).to(like)


class AutoencoderObjective(nn.Module):
    """The encoder learns the heat maps of the true centres; the decoder learns the frames from those maps."""

    def __init__(self, autoencoder: HeatmapAutoencoder, batch: int = 6) -> None:
        super().__init__()
        self.autoencoder, self.batch, self.scene = autoencoder, batch, billiards()

    def forward(self, rng: np.random.Generator) -> Tensor:
        with torch.autocast(self.autoencoder.device.type, enabled=False):  # bf16 cannot place an edge finely enough
            return self._loss(rng)

    def _loss(self, rng: np.random.Generator) -> Tensor:
        device = self.autoencoder.device
        centers = _paths(rng, 1, 10 * self.batch)[0, ::10]
        frames = torch.from_numpy(draw(self.scene, centers)).to(device).movedim(-1, 1) / 127.5 - 1
        places = to_cells(torch.from_numpy(centers / self.scene.world_size).float().to(device))
        maps = heatmaps(places)
        # One frame is blurred and noisy, as a compressed clip is.
        worn = frames[:1].lerp(functional.avg_pool2d(frames[:1], 5, 1, 2, count_include_pad=False), rng.random())
        worn = (worn * rng.uniform(0.95, 1.02) + rng.uniform(0, 0.2) * _normal(rng, worn)).clamp(-1, 1)
        misses = self.autoencoder.encoder(torch.cat([worn, frames[1:]])) - maps
        # The part of a miss that moves a ball matters most.
        overlaps = torch.stack([(misses * maps).sum(-2), (misses * maps).sum(-1)], dim=-2)
        shifts = (overlaps * (cell_centers(places) - places[..., None])).sum(-1)
        decoded = self.autoencoder.decoder(maps + 0.003 * _normal(rng, maps))
        # Logarithms keep each part learning however small its error has become.
        errors = misses.square().sum((1, 2, 3)) + 2 * shifts.square().sum((1, 2))
        return errors[1:].sqrt().mean().log() + 0.05 * errors[0].log() + functional.mse_loss(decoded, frames).log()


class DenoiserObjective(nn.Module):
    """The likelihood of the true cell after each stage, and of the clean map under the model's own error forecast."""

    def __init__(self, denoiser: HeatmapDenoiser, batch: int = 8, compiled: bool = False) -> None:
        super().__init__()
        self.denoiser, self.batch, self.scene = denoiser, batch, billiards()
        self.loss = torch.compile(self._loss) if compiled else self._loss

    def forward(self, rng: np.random.Generator) -> Tensor:
        fractions = torch.from_numpy(_paths(rng, self.batch, CLIP_FRAMES) / self.scene.world_size)
        places = to_cells(fractions.float().transpose(1, 2).contiguous().to(self.denoiser.device))
        # One level from each quantile of a logistic distribution over log(noise / signal).
        quantiles = (np.arange(self.batch) + rng.random(self.batch)) / self.batch
        levels = torch.from_numpy(quantiles).logit(1e-4).mul(0.75).add(0.4).sigmoid()
        context = rng.choice([self.scene.context, 1, 0], self.batch, p=[0.85, 0.05, 0.1])
        sigma = (levels[:, None] * torch.from_numpy(np.arange(CLIP_FRAMES) >= context[:, None])).to(places)
        with torch.autocast(places.device.type, enabled=False):
            clean = heatmaps(places)
            # Context frames get a little noise too, since the encoder's maps are not exact.
            shown = sigma.clamp(min=rng.uniform(0, 0.03))[:, None, :, None, None]
            noisy = (1 - sigma[:, None, :, None, None]) * clean + shown * _normal(rng, clean)
        return self.loss(noisy, sigma, clean, places)

    def _loss(self, noisy: Tensor, sigma: Tensor, clean: Tensor, places: Tensor) -> Tensor:
        estimate = self.denoiser.estimate(noisy, sigma)
        across, down = (-2.5 * (cell_centers(places) - places[..., None]).square()).unbind(-2)
        nearness = (down[..., None] + across[..., None, :]).flatten(-2)
        cell_losses = [-(belief.logits.log_softmax(-1) + nearness).logsumexp(-1) for belief in estimate.beliefs]
        squared_error = (estimate.clean - clean).square().sum((-1, -2)) + 1e-4
        map_loss = squared_error / estimate.log_squared_error.exp() + estimate.log_squared_error
        generated = (sigma > 0)[:, None]
        return ((map_loss + 0.5 * cell_losses[-1] + 0.2 * sum(cell_losses[:-1])) * generated).mean()
