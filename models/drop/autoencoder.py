"""A small convolutional video autoencoder with the Wan VAE's latent shape and interface."""

from typing import Any

import torch
from diffusers.configuration_utils import ConfigMixin, register_to_config
from diffusers.models.autoencoders.vae import DecoderOutput, DiagonalGaussianDistribution
from diffusers.models.modeling_outputs import AutoencoderKLOutput
from diffusers.models.modeling_utils import ModelMixin
from diffusers.utils.accelerate_utils import apply_forward_hook
from torch import Tensor, nn

GROUP = 4  # frames to a latent frame


class ConvAutoencoder(ModelMixin, ConfigMixin):  # type: ignore[misc]
    """Each latent frame stands alone, for four frames stacked as 12 channels; the first, as in Wan, is for one.

    A latent cell is 8 x 8 pixels. It knows nothing of balls. The last four settings only describe it to adapters.
    """

    config: Any

    @register_to_config
    def __init__(
        self,
        z_dim: int = 16,
        widths: tuple[int, int, int] = (32, 64, 96),  # at a half, a quarter and an eighth of the picture's side
        scale_factor_temporal: int = GROUP,
        scale_factor_spatial: int = 8,
        latents_mean: tuple[float, ...] = (0.0,),
        latents_std: tuple[float, ...] = (1.0,),
    ) -> None:
        super().__init__()
        fine, middle, coarse = widths
        self.encoder = nn.Sequential(
            nn.Conv2d(3 * GROUP, middle, 8, 4, 2),
            _Residual(middle),
            nn.Conv2d(middle, coarse, 4, 2, 1),
            _Residual(coarse),
            nn.Conv2d(coarse, z_dim, 3, padding=1),
        )
        self.decoder = nn.Sequential(
            nn.Conv2d(z_dim, coarse, 3, padding=1),
            *(_Residual(coarse) for _ in range(2)),
            nn.ConvTranspose2d(coarse, middle, 2, 2),
            *(_Residual(middle) for _ in range(3)),
            nn.ConvTranspose2d(middle, fine, 2, 2),
            _Residual(fine),
            nn.Conv2d(fine, 4 * 3 * GROUP, 3, padding=1),
            nn.PixelShuffle(2),
        )

    @apply_forward_hook
    def encode(self, video: Tensor) -> AutoencoderKLOutput:
        """(B, 3, 4k + 1, H, W) in [-1, 1] to (B, z_dim, k + 1, H / 8, W / 8), at unit scale and with no variance."""
        padded = torch.cat([video[:, :, :1]] * (GROUP - 1) + [video], dim=2)
        groups = padded.transpose(1, 2).reshape(-1, 3 * GROUP, *video.shape[3:])
        latents = self.encoder(groups.contiguous(memory_format=torch.channels_last))
        latents = latents.unflatten(0, (len(video), -1)).transpose(1, 2)
        return AutoencoderKLOutput(DiagonalGaussianDistribution(torch.cat([latents, 0 * latents], dim=1), True))

    @apply_forward_hook
    def decode(self, latents: Tensor) -> DecoderOutput:
        groups = self.decoder(latents.transpose(1, 2).flatten(0, 1).contiguous(memory_format=torch.channels_last))
        return DecoderOutput(groups.reshape(len(latents), -1, 3, *groups.shape[2:])[:, GROUP - 1 :].transpose(1, 2))


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = (nn.Conv2d(width, width, 3, padding=1) for _ in range(2))

    def forward(self, features: Tensor) -> Tensor:
        return features + self.second(nn.functional.silu(self.first(features)))
