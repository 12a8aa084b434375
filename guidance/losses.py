"""Losses between the clean estimate and a reference clip, at one frame."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from ..models import Adapter
from ..sim import Scene

_COLOR_WIDTH = 0.5  # in the [-1, 1] colour cube


@dataclass(frozen=True)
class Aim:
    """One case's estimate and reference, cut to what the autoencoder needs. Both end with the target's slice."""

    adapter: Adapter
    scene: Scene
    clean: Tensor  # (1, C, F, H, W) latents, with gradient
    reference: Tensor  # (1, 3, T, H, W) in [-1, 1]
    frame: int  # the target frame's place in `reference`

    def pictures(self) -> tuple[Tensor, Tensor]:
        """The decoded and the wanted target frame, (3, H, W) each. Only this passes a gradient through the decoder."""
        decoded = checkpoint(self.adapter.decode, self.clean, use_reentrant=False)[0, :, self.frame].float()
        return decoded, self.reference[0, :, self.frame].to(decoded)


Loss = Callable[[Aim], Tensor]


def latent_loss(aim: Aim) -> Tensor:
    """The MSE on the one latent slice that holds the target frame."""
    with torch.no_grad():
        wanted = aim.adapter.encode(aim.reference)[:, :, -1]
    return functional.mse_loss(aim.clean[:, :, -1], wanted.to(aim.clean))


def pixel_loss(aim: Aim) -> Tensor:
    """The MSE on the decoded target frame."""
    return functional.mse_loss(*aim.pictures())


def moment_loss(aim: Aim) -> Tensor:
    """The MSE of each ball colour's mass, in balls, and centroid, in picture sides."""
    decoded, wanted = aim.pictures()
    return functional.mse_loss(_moments(decoded, aim.scene), _moments(wanted, aim.scene))


def _moments(picture: Tensor, scene: Scene) -> Tensor:
    colors = torch.from_numpy(scene.look.colors / 127.5 - 1).to(picture)
    areas = torch.from_numpy(torch.pi * scene.look.radii**2).to(picture)
    likeness = (-(picture - colors[..., None, None]).square().sum(1) / _COLOR_WIDTH**2).exp()
    mass = likeness.sum((1, 2))
    side = max(picture.shape)
    centroid = [
        marginal @ torch.arange(marginal.shape[1]).to(picture) / side / (mass + 1)
        for marginal in (likeness.sum(1), likeness.sum(2))
    ]
    return torch.stack([mass / areas, *centroid])


LOSSES: dict[str, Loss] = {"latent": latent_loss, "pixels": pixel_loss, "moments": moment_loss}
