"""How the ball detector is trained from scratch, and written as the ONNX file that the tracker runs."""

import warnings
from functools import cache
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch.nn import functional

from ...extras import require
from ...runs import atomic_path, refuse_existing
from ...tracking.network import DX, DY, LOG_RADIUS, LOG_SIGMA, LOGIT, STRIDE, UNIT_RADIUS, VISIBLE_LOGIT
from ..training import TrainingJob, fit
from .network import DetectorNetwork
from .scenes import SIDE, TrainingScene, draw_scene

_BATCH = 48
_SHOWINGS = 7  # of each scene, flipped and recoloured: drawing one costs more than learning from it
_MOST_SCENES = 300_000  # they are kept, at 20 kB each
_LEAST_CONTRAST, _LEAST_VISIBLE = 20.0, 0.35  # levels, and a share: a fainter ball is neither asked for nor punished


def targets(balls: np.ndarray) -> np.ndarray:
    """(6, G, G) for a scene's balls: the label (1, 0, or -1 to ignore), then x, y, radius, visible share and weight.

    A cell is positive near a centre, as in FCOS (Tian et al., 2019); x and y count from the cell's middle.
    """
    y, x = (np.mgrid[: SIDE // STRIDE, : SIDE // STRIDE] + 0.5) * STRIDE
    if not len(balls):
        return np.stack([0 * x, 0 * x, 0 * x, 1 + 0 * x, 0 * x, 0 * x]).astype(np.float32)
    reach = np.maximum(0.3 * balls[:, 2], 0.72 * STRIDE)[:, None, None]
    away = np.hypot(balls[:, 0, None, None] - x, balls[:, 1, None, None] - y) / reach
    cx, cy, radius, visible, contrast = balls[nearest := away.argmin(axis=0)].transpose(2, 0, 1)
    positive = (away.min(axis=0) < 1) & (contrast > _LEAST_CONTRAST) & (visible > _LEAST_VISIBLE)
    label = np.where(positive, 1, -1 * (away.min(axis=0) < 1.45))
    weight = positive / np.bincount(nearest[positive], minlength=len(balls)).clip(1)[nearest] ** 0.5
    return np.stack([label, cx - x, cy - y, radius, visible, weight]).astype(np.float32)


class DetectionObjective(nn.Module):
    """Cross-entropy for a ball's presence, and a Laplace likelihood for its centre, whose scale the network learns."""

    def __init__(self, network: DetectorNetwork, scenes: int, seed: int) -> None:
        super().__init__()
        self.network, self.scenes = network, scenes
        self.scene = cache(lambda number: draw_scene(np.random.default_rng([seed, number])))

    def batch(self, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        shown = [_varied(rng, self.scene(number)) for number in rng.integers(self.scenes, size=_BATCH).tolist()]
        pictures = torch.from_numpy(np.stack([scene.picture for scene in shown])).permute(0, 3, 1, 2)
        truth, device = np.stack([targets(scene.balls) for scene in shown], axis=1), self.network.output.weight.device
        return pictures.to(device, torch.float32), torch.from_numpy(truth).to(device)

    def forward(self, rng: np.random.Generator) -> dict[str, Tensor]:
        pictures, truth = self.batch(rng)
        cells, label = self.network(pictures).float().transpose(0, 1), truth[0]
        found, (_, x, y, radius, visible, weight) = cells[:, label == 1], truth[:, label == 1]
        entropy = functional.binary_cross_entropy_with_logits
        missed = entropy(found[LOGIT], torch.ones_like(weight), weight, reduction="sum")
        imagined = 0.8 * functional.softplus(cells[LOGIT][label == 0]).sum()
        off = ((STRIDE * found[DX] - x).abs() + (STRIDE * found[DY] - y).abs()) / 2
        missized = (found[LOG_RADIUS] - (radius / UNIT_RADIUS).log()).abs()
        # The scale learns from the error, but does not excuse it.
        calibration = off.detach() * 2**0.5 / found[LOG_SIGMA].exp() + found[LOG_SIGMA]
        covered = entropy(found[VISIBLE_LOGIT], visible.clamp(0, 1), reduction="none")
        shape = 2 * off / radius.sqrt() + 2 * missized + 0.1 * calibration + covered
        presence, total = missed + imagined, weight.sum().clamp(1)
        return {
            "loss": (presence + weight @ shape) / total,
            "presence": presence / total,
            "pixels": weight @ off / total,
        }


def _varied(rng: np.random.Generator, scene: TrainingScene) -> TrainingScene:
    picture, balls = scene.picture[..., rng.permutation(3) if rng.random() < 0.5 else slice(None)], scene.balls.copy()
    if rng.random() < 0.5:
        picture, balls[:, 0] = picture[:, ::-1], SIDE - balls[:, 0]
    if rng.random() < 0.3:  # mostly upright, since a reflection lies below its ball
        picture, balls[:, :2] = picture.swapaxes(0, 1), balls[:, 1::-1].copy()
    return TrainingScene(picture, balls)


def train_detector(steps: int, seed: int, out: Path, bf16: bool = False, overwrite: bool = False) -> Path:
    """Train, going on from the checkpoint in `out`, and return the path of the ONNX file."""
    require("train", "onnx")
    path, checkpoint = out / "detector.onnx", out / "detector-checkpoint.safetensors"
    refuse_existing([path], overwrite)
    torch.manual_seed(seed)
    network = DetectorNetwork()
    with torch.no_grad():
        network.output.weight.mul_(0.1)
        network.get_parameter("output.bias")[LOGIT] = -4
    optimizers = [
        torch.optim.Muon([p for p in network.parameters() if p.ndim == 2], lr=1e-2, weight_decay=0.01),
        torch.optim.AdamW([p for p in network.parameters() if p.ndim != 2], lr=4e-3, weight_decay=0, fused=True),
    ]
    objective = DetectionObjective(network, min(steps * _BATCH // _SHOWINGS, _MOST_SCENES), seed)
    job = TrainingJob("detector", objective, optimizers, steps, seed, decay=0.7)
    accelerator = Accelerator(mixed_precision="bf16" if bf16 else "no")
    fit(job, checkpoint, accelerator)
    if accelerator.is_main_process:
        export(objective, path, min(steps, 60))
        checkpoint.unlink()
    return path


@torch.no_grad()
def export(objective: DetectionObjective, path: Path, batches: int) -> None:
    """Measure the normalisation's statistics under the final weights, since checkpoints hold none, and save."""
    network, rng = objective.network, np.random.default_rng(0)
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.reset_running_stats()
    for _ in range(batches):
        network(objective.batch(rng)[0])
    axes = {"pictures": {0: "batch", 2: "height", 3: "width"}}
    with atomic_path(path) as draft, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        example = (torch.zeros(1, 3, SIDE, SIDE),)
        torch.onnx.export(
            network.cpu().eval(), example, draft, input_names=[*axes], dynamic_axes=axes, opset_version=13, dynamo=False
        )
