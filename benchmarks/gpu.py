"""Time and peak GPU memory of guidance on a randomly initialised Wan of the published size, against unguided.

    python benchmarks/gpu.py [--cap N]

49 frames of 128 x 128, 50 steps, bfloat16. A random model draws no balls, so smallest-error decodes each draft and
then tracks a shaky simulated clip in its place, at the same cost. It exits at once where there is no GPU.
"""

import argparse
import time

import numpy as np
import torch
from diffusers import AutoencoderKLWan

from physcorr import SmallestErrorGuidance, TrajectoryGuidance, attach
from physcorr.guidance import Context, Draft, Guide
from physcorr.models import adapt, to_frames
from physcorr.models.pinned.pipeline import PinnedWanPipeline
from physcorr.models.pinned.recipe import WanRecipe
from physcorr.report import format_table
from physcorr.sim import CLIP_FRAMES, billiards, billiards_path, draw

PUBLISHED = WanRecipe(steps=0, width=1536, layers=30)


class KnownTrackGuidance(SmallestErrorGuidance):
    """Smallest-error for a model that draws no balls: each draft is decoded, and then read as `next_clip()`."""

    def __init__(self, context, next_clip, **settings):
        super().__init__(context, **settings)
        self.next_clip = next_clip

    def _read(self, step, clean, case):
        with torch.no_grad():
            to_frames(step.adapter.decode(clean[case : case + 1]))
        return Draft.of_frames(self.next_clip(), self.contexts[case], self.settings.horizon)


def random_wan(device, recipe=PUBLISHED, **vae_settings):
    torch.manual_seed(0)
    with torch.device(device):
        transformer = recipe.transformer(16).to(torch.bfloat16)
        pipe = PinnedWanPipeline.around(transformer.eval(), AutoencoderKLWan(**vae_settings).eval())
    pipe.set_progress_bar_config(disable=True)
    return pipe.to(device)


def guides(cap, frames=CLIP_FRAMES):
    """The context frames, and a guide for each row."""
    scene, path, rng = billiards(), billiards_path(0, frames)[0], np.random.default_rng(0)
    context = Context.track(draw(scene, path[:5]), scene)
    shaky = KnownTrackGuidance(context, lambda: draw(scene, path + rng.normal(0, 0.05, path.shape)), cap=cap)
    return context.frames, {"unguided": Guide(), "trajectory": TrajectoryGuidance(context), "smallest-error": shaky}


def measure(pipe, guide, context, steps=50, frames=CLIP_FRAMES):
    """One clip, from the context frames to the decoded ones. Memory includes the weights."""
    on_gpu = adapt(pipe).device.type == "cuda"
    if on_gpu:
        torch.cuda.synchronize()
        torch.cuda.reset_peak_memory_stats()
    started = time.perf_counter()
    with attach(pipe, guide) as trace:
        pipe(context, frames, num_inference_steps=steps, generator=torch.Generator().manual_seed(0))
    peak = torch.cuda.max_memory_allocated() / 2**30 if on_gpu else np.nan
    return {
        "updates": len(trace.updates),
        "calls": trace.denoiser_calls,
        "seconds": time.perf_counter() - started,
        "GiB": peak,
    }


def compare(pipe, cap, steps=50, frames=CLIP_FRAMES):
    context, methods = guides(cap, frames)
    for guide in guides(1, frames)[1].values():  # loads kernels and compiled code
        measure(pipe, guide, context, 3, frames)
    rows = [{"method": name} | measure(pipe, guide, context, steps, frames) for name, guide in methods.items()]
    return [row | {"time": row["seconds"] / rows[0]["seconds"], "memory": row["GiB"] / rows[0]["GiB"]} for row in rows]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cap", type=int, default=5, help="of smallest-error, whose time grows in step with it")
    cap = parser.parse_args().cap
    if torch.cuda.is_available():
        print(torch.cuda.get_device_name(), format_table(compare(random_wan("cuda"), cap)), sep="\n\n")
    else:
        print("skipped: there is no GPU")
