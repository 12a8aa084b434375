"""Runs the tiny pipelines as their users do, and gives them a denoiser and a world whose truth is known."""

import diffusers
import numpy as np
import torch
from gpu import KnownTrackGuidance
from PIL import Image
from tiny import BUILDERS, tiny_pipeline

from physcorr import TrajectoryGuidance, attach
from physcorr.guidance import Context
from physcorr.models import adapt
from physcorr.sim import Laws, Look, Scene, draw, simulate

FRAMES, SIDE, STEPS = 17, 32, 5
PIPELINES = list(BUILDERS)
_LOOK = Look(
    np.full((SIDE, SIDE, 3), 30, np.uint8), np.array([(230, 40, 40), (40, 200, 60)], np.uint8), np.full(2, 4.0)
)
SCENE = Scene(_LOOK, Laws(np.full(2, 1.25), np.ones(2), (0.0, 0.0, 10.0, 10.0)), (10.0, 10.0), 15.0)
PATH = simulate(SCENE.laws, np.array([(2.0, 2.0), (7.5, 7.5)]), np.array([(6.0, 1.0), (-5.0, -1.0)]), FRAMES, 15)[0]
CLIP = draw(SCENE, PATH)
_SHAKY = draw(SCENE, PATH + np.random.default_rng(0).normal(0, 0.1, PATH.shape))

_FLOW_DPM = {"prediction_type": "flow_prediction", "use_flow_sigmas": True, "flow_shift": 3.0}
_SPACED = {"timestep_spacing": "leading", "steps_offset": 1}
SCHEDULERS = {
    "wan+euler": lambda _: diffusers.FlowMatchEulerDiscreteScheduler(shift=5.0),
    "wan+dpm": lambda _: diffusers.DPMSolverMultistepScheduler(**_FLOW_DPM),
    "cogvideox+dpm": diffusers.CogVideoXDPMScheduler.from_config,
    "animatediff+ddim-v": lambda old: diffusers.DDIMScheduler.from_config(old, prediction_type="v_prediction"),
    "animatediff+euler": lambda _: diffusers.EulerDiscreteScheduler(**_SPACED),
    "animatediff+euler-v": lambda _: diffusers.EulerDiscreteScheduler(prediction_type="v_prediction", **_SPACED),
    "animatediff+ancestral": lambda _: diffusers.EulerAncestralDiscreteScheduler(**_SPACED),
    "animatediff+dpm": lambda _: diffusers.DPMSolverMultistepScheduler(**_SPACED),
    "animatediff+unipc": lambda _: diffusers.UniPCMultistepScheduler(**_SPACED),
}
VARIANTS = [*PIPELINES, *SCHEDULERS]


def build(variant):
    pipe = tiny_pipeline(variant.split("+")[0])
    if variant in SCHEDULERS:
        pipe.scheduler = SCHEDULERS[variant](pipe.scheduler.config)
    return pipe


def denoisers(pipe):
    return [part for name in ("transformer", "transformer_2", "unet") if (part := getattr(pipe, name, None))]


def run(pipe, cases=1, **changes):
    """The pipeline's own call, with classifier-free guidance where it has any. Returns latents by default."""
    kind, pictures = type(pipe).__name__, [Image.fromarray(frame) for frame in CLIP]
    given = {"height": SIDE, "width": SIDE, "num_frames": FRAMES, "num_inference_steps": STEPS, "output_type": "latent"}
    given["generator"] = torch.Generator().manual_seed(0)
    if kind == "PinnedWanPipeline":
        return pipe(np.stack([CLIP[:5]] * cases), **given | changes).frames
    given |= {"prompt": ["a red ball", "two balls"][:cases], "negative_prompt": ["blurry"] * cases}
    if "ImageToVideo" in kind:
        given["image"] = pictures[0]
    if kind == "WanVideoToVideoPipeline":
        given |= {"video": [pictures] * cases, "strength": 0.8}
        del given["num_frames"]
    if kind == "LTXConditionPipeline":
        given |= {"video": [pictures[:9]], "image_cond_noise_scale": 0.0}
    if kind == "HunyuanVideoPipeline":
        given["true_cfg_scale"] = 3.0
    return pipe(**given | changes).frames


def make_certain(pipe, prompted=True):
    """Swap the denoiser for the exact one of data that is a single point, which the prompt moves.

    Every clean estimate is then that point, and so is the last latent. Returns a list that comes to hold the point.
    """
    scheduler, points = pipe.scheduler, []
    flow = type(scheduler).__name__.startswith("Flow") or scheduler.config.get("use_flow_sigmas")

    def forward(hidden_states, timestep, encoder_hidden_states, *_, **__):
        noisy = hidden_states[:, :4] if type(pipe).__name__.startswith("Wan") else hidden_states
        points[:] = [torch.randn(noisy.shape[1:], generator=torch.Generator().manual_seed(1))]
        text = encoder_hidden_states[:, 0, 0].view(len(noisy), -1)[:, 0]
        point = points[0] + prompted * 0.1 * text.view(-1, *[1] * (noisy.ndim - 1))
        if flow:
            sigma = scheduler.sigmas[(scheduler.timesteps - timestep.max()).abs().argmin()]
            output = (noisy - point) / sigma
        else:
            power = scheduler.alphas_cumprod[int(timestep.max())].float()
            noise = (noisy - power.sqrt() * point) / (1 - power).sqrt()
            velocity = power.sqrt() * noise - (1 - power).sqrt() * point
            output = noise if scheduler.config.prediction_type == "epsilon" else velocity
        return diffusers.models.modeling_outputs.Transformer2DModelOutput(output)

    for denoiser in denoisers(pipe):
        denoiser.forward = forward
    return points


def context_for(pipe):
    return Context.track(CLIP[: adapt(pipe).context_frames], SCENE)


def trajectory(pipe):
    return TrajectoryGuidance(context_for(pipe), start_step=3, corrections=2, weight=0.5)


def smallest_error(pipe, **settings):
    return KnownTrackGuidance(context_for(pipe), _SHAKY.copy, start_step=3, end_step=3, cap=2, strength=0.1, **settings)


def losses(pipe, guide, **changes):
    with attach(pipe, guide) as trace:
        latents = run(pipe, **changes)
    assert latents.isfinite().all()
    return [[update.loss for update in trace.of_case(case).updates] for case in range(len(latents))]
