import numpy as np
import pytest
import torch

from physcorr.guidance import attach
from physcorr.sim import billiards, billiards_path, draw

FRAMES = 17


@pytest.fixture(scope="session")
def truth():
    return draw(billiards(), billiards_path(3, FRAMES)[0])


@pytest.fixture
def run(builtin, truth):
    """Sample a short clip through the public hook; returns its last latents and the trace."""

    def run(guide, steps=10, contexts=None, on_step=None):
        contexts = truth[None, :5] if contexts is None else np.stack(contexts)
        noise = torch.randn(1, 5, FRAMES, 16, 16, generator=torch.Generator().manual_seed(0))
        with attach(builtin.pipe, guide, on_step) as trace:
            latents = noise.repeat(len(contexts), 1, 1, 1, 1)
            return builtin.pipe(
                contexts, num_inference_steps=steps, latents=latents, output_type="latent"
            ).frames, trace

    return run
