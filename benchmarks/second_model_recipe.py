"""A stock Wan transformer on a generic latent of the published shape: 16 channels, 4 frames a slice, 16 x 16 cells."""

from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from diffusers import ConfigMixin, ModelMixin
from diffusers.configuration_utils import register_to_config
from diffusers.models.autoencoders.vae import DecoderOutput, DiagonalGaussianDistribution
from diffusers.models.modeling_outputs import AutoencoderKLOutput
from textured_world import textured_clip
from torch import nn
from torch.nn import functional

from physcorr.models import adapt, to_video
from physcorr.models.pinned.recipe import WanRecipe, train_transformer
from physcorr.models.training import TrainingJob, fit

AUTOENCODER_STEPS = 2500
RECIPE = WanRecipe(steps=4000, width=128, layers=4, heads=4, ffn_width=384, batch=4, frames=25)
_LATENT_NOISE = 0.1


class BlockAutoencoder(ModelMixin, ConfigMixin):
    """A linear encoder of 4 frames at a time and a small convolutional decoder, behind the Wan VAE's interface.

    It knows nothing of balls. As in Wan's, the first frame has a slice to itself.
    """

    @register_to_config
    def __init__(
        self,
        z_dim=16,
        width=64,
        scale_factor_temporal=4,
        scale_factor_spatial=4,
        latents_mean=(0.0,),
        latents_std=(1.0,),
    ):
        super().__init__()
        self.encoder = nn.Conv2d(12, z_dim, 8, 4, 2, padding_mode="replicate")
        self.widen = nn.Conv2d(z_dim, width, 3, padding=1, padding_mode="replicate")
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Conv2d(width, 2 * width, 3, padding=1), nn.GELU(), nn.Conv2d(2 * width, width, 1))
            for _ in range(2)
        )
        self.paint = nn.Sequential(nn.Conv2d(width, 4 * width, 1), nn.GELU(), nn.Conv2d(4 * width, 192, 1))
        self.shortcut = nn.Conv2d(z_dim, 192, 3, padding=1, padding_mode="replicate")
        with torch.no_grad():
            self.encoder.weight.mul_(4)
            self.shortcut.weight.mul_(0.1)

    def encode(self, video):
        groups = torch.cat([video[:, :, :1]] * 3 + [video], dim=2).transpose(1, 2).reshape(-1, 12, *video.shape[3:])
        latents = self.encoder(groups).unflatten(0, (len(video), -1)).transpose(1, 2)
        return AutoencoderKLOutput(DiagonalGaussianDistribution(torch.cat([latents, 0 * latents], dim=1), True))

    def decode(self, latents):
        groups = self.decoder(latents.transpose(1, 2).flatten(0, 1))
        return DecoderOutput(groups.reshape(len(latents), -1, 3, *groups.shape[2:])[:, 3:].transpose(1, 2))

    def decoder(self, slices):
        slices = slices.contiguous(memory_format=torch.channels_last)
        features = self.widen(slices)
        for block in self.blocks:
            features = features + block(features)
        return functional.pixel_shuffle(self.paint(features).float() + self.shortcut(slices), 4)


class Reconstruction(nn.Module):
    """Pixel error through a noisy latent, which is kept at unit scale."""

    def __init__(self, autoencoder, batch=12):
        super().__init__()
        self.autoencoder, self.batch = autoencoder, batch

    def forward(self, rng):
        clips = np.stack([textured_clip(rng, 4).frames for _ in range(self.batch)])
        clips[:2] = clips[:2, :1]  # first slices
        groups = to_video(clips).transpose(1, 2).flatten(1, 2).to(self.autoencoder.device)
        latents = self.autoencoder.encoder(groups).float()
        noise = torch.from_numpy(_LATENT_NOISE * rng.standard_normal(latents.shape, np.float32)).to(latents)
        error = functional.mse_loss(self.autoencoder.decoder(latents + noise), groups)
        return {"loss": error.log() + (latents.square().mean() - 1).square(), "psnr": 10 * (4 / error).log10()}


def second_model(checkpoints: Path, compiled: bool = False):
    """The trained model's adapter. Training goes on from the checkpoints, and is skipped if they are complete."""
    accelerator = Accelerator(mixed_precision="bf16")
    torch.manual_seed(0)
    vae = BlockAutoencoder()
    optimizer = torch.optim.AdamW(vae.parameters(), lr=3e-3, betas=(0.9, 0.99), weight_decay=0)
    job = TrainingJob("autoencoder", Reconstruction(vae), [optimizer], AUTOENCODER_STEPS)
    fit(job, checkpoints / "autoencoder.safetensors", accelerator)
    path = checkpoints / "transformer.safetensors"
    pipe = train_transformer(RECIPE, vae, lambda rng: textured_clip(rng).frames, path, accelerator, compiled)
    pipe.set_progress_bar_config(disable=True)
    return adapt(pipe)
