"""Trajectory guidance with no scene and no context, on a stock Wan pipeline whose model is a known, stubborn clip."""

import numpy as np
import torch
from diffusers.models.modeling_outputs import Transformer2DModelOutput
from stock_rig import build
from torch.nn import functional

from physcorr import TrajectoryGuidance, attach, score
from physcorr.guidance import Guide
from physcorr.guidance.aiming import latent_mask
from physcorr.models import Adapter, to_frames, to_video
from physcorr.models.drop.world import drop_clip

SPREAD = 0.03  # of the model's prior about its clip, in the latent


class Lossless(Adapter):
    """Each block of 4 x 4 pixels is a latent cell."""

    fps = 16.0

    def encode(self, video):
        return functional.pixel_unshuffle(video.transpose(1, 2), 4).transpose(1, 2)

    def decode(self, latents):
        return functional.pixel_shuffle(latents.transpose(1, 2), 4).transpose(1, 2)


def sample(frames, guide):
    """The denoiser is the exact one of a narrow Gaussian about `frames`, for steps that leave it a say."""
    pipe = build("wan+euler")
    adapter, scheduler = Lossless(pipe), pipe.scheduler
    mean = adapter.encode(to_video(frames))

    def forward(hidden_states, timestep, **_):
        sigma = timestep.max() / 1000
        gain = (1 - sigma) * SPREAD**2 / (((1 - sigma) * SPREAD) ** 2 + sigma**2)
        return Transformer2DModelOutput((hidden_states - mean - gain * (hidden_states - (1 - sigma) * mean)) / sigma)

    pipe.transformer.forward = forward
    scheduler.set_timesteps(sigmas=np.geomspace(1, 0.001, 20).tolist())
    latents = torch.randn(mean.shape, generator=torch.Generator().manual_seed(0))
    with attach(adapter, guide) as trace, torch.no_grad():
        for timestep in scheduler.timesteps:
            output = pipe.transformer(hidden_states=latents, timestep=timestep[None])[0]
            latents = scheduler.step(output, timestep, latents, return_dict=False)[0]
    return to_frames(adapter.decode(latents))[0], trace


def test_a_clip_that_gains_energy_becomes_lawful_on_its_own_floor_and_keeps_its_picture():
    truth, guide = drop_clip(0), TrajectoryGuidance()
    (control, _), (guided, _) = (sample(truth.frames[::-1].copy(), each) for each in (Guide(), guide))
    assert [score(each, fps=16).verdict for each in (control, guided)] == ["broken", "lawful"]
    scene = guide.plans[0].scene
    assert abs(scene.laws.walls[3] * scene.pixels_per_unit - truth.floor) < 0.25 * truth.radii[0]
    assert truth.centers[..., 0].max() < 62
    assert np.array_equal(guided[:, :, 88:], control[:, :, 88:])


def test_an_estimate_with_no_ball_is_left_alone_with_a_reason():
    empty = np.repeat(drop_clip(0).background[None], 9, axis=0)
    (control, _), (guided, trace) = (sample(empty, each) for each in (Guide(), TrajectoryGuidance()))
    assert np.array_equal(guided, control)
    assert "no ball in sight" in trace.idle_reason


def test_the_latent_mask_holds_each_frames_pixels_and_a_margin():
    adapter, masks = Lossless(None), np.zeros((9, 32, 48), bool)
    adapter.frames_per_slice = 4
    masks[6, 13, 21] = True
    wanted = torch.zeros(3, 8, 12, dtype=torch.bool)
    wanted[2, 2:5, 4:7] = True
    assert torch.equal(latent_mask(adapter, masks, torch.zeros(1, 3, 8, 12)), wanted)
