import numpy as np
import pytest
import torch

from physcorr import BilliardsPipeline, Simulation, score
from physcorr.models import to_frames, to_video
from physcorr.models.builtin.pipeline import WEIGHTS
from physcorr.sim import billiards, billiards_path, draw


def test_the_schedule_is_the_published_one(builtin):
    builtin.pipe(num_frames=3, num_inference_steps=50, output_type="latent")
    left = 1 - np.arange(51) / 50
    assert builtin.pipe.scheduler.sigmas.numpy() == pytest.approx(5 * left / (1 + 4 * left), abs=1e-6)


def test_the_autoencoder_keeps_centres(builtin):
    centers, _ = billiards_path(0)
    frames = to_frames(builtin.decode(builtin.encode(to_video(draw(billiards(), centers)))))[0]
    assert np.abs(Simulation.from_video(frames, scene=billiards()).centers - centers).mean() < 0.003


def test_a_sample_keeps_its_context_and_its_balls():
    pipe, context = BilliardsPipeline.pretrained(), draw(billiards(), billiards_path(0, 5)[0])
    first, second = (pipe(context, generator=torch.Generator().manual_seed(seed)).frames[0] for seed in (0, 1))
    assert np.abs(255 * first[:5] - context).mean() < 0.5
    assert np.array_equal(first[:5], second[:5])
    assert np.abs(first[-1] - second[-1]).max() > 0.5
    scored = score(first, billiards())
    assert scored.reliable
    assert scored.rollout_1 < 0.4


def test_the_weights_are_small_safetensors():
    files = [path for path in WEIGHTS.rglob("*") if path.is_file()]
    assert {path.suffix for path in files} <= {".json", ".safetensors", ".md"}
    assert sum(path.stat().st_size for path in files) < 8e6
