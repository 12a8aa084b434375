"""What only a GPU can show. The benchmark's own code also runs here on the CPU, at a toy size."""

import gpu
import numpy as np
import pytest
import torch
from stock_rig import CLIP, FRAMES, PIPELINES, SIDE, build, losses, smallest_error, trajectory

from physcorr.experiments import generate, simulated_case
from physcorr.guidance import Method
from physcorr.models import adapt, load_model
from physcorr.models.pinned.recipe import WanRecipe

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def test_the_published_recipe_is_the_size_of_wan_1_3b():
    with torch.device("meta"):
        transformer = gpu.PUBLISHED.transformer(16)
    assert (transformer.config.num_attention_heads, transformer.config.ffn_dim) == (12, 8960)
    assert 1.4e9 < transformer.num_parameters() < 1.45e9


def test_the_benchmark_runs_every_method():
    pipe = gpu.random_wan("cpu", WanRecipe(0, width=12, layers=1), base_dim=2, dim_mult=[1] * 4, num_res_blocks=1)
    context, guides = gpu.guides(cap=1, frames=9)
    assert [gpu.measure(pipe, guide, context, 3, 9)["updates"] > 0 for guide in guides.values()] == [False, True, True]


@needs_gpu
def test_trajectory_guidance_at_the_published_size_needs_little_more_memory():
    _, trajectory_row, smallest_error_row = gpu.compare(gpu.random_wan("cuda"), cap=1)
    assert trajectory_row["updates"] and smallest_error_row["updates"]
    assert trajectory_row["memory"] <= 1.2


@needs_gpu
@pytest.mark.parametrize("placement", ["to", "enable_model_cpu_offload", "enable_sequential_cpu_offload"])
@pytest.mark.parametrize("method", [trajectory, smallest_error])
@pytest.mark.parametrize("name", PIPELINES)
def test_updates_lower_the_latent_loss_in_bfloat16(name, method, placement):
    pipe = build(name).to(torch.bfloat16)
    getattr(pipe, placement)(device="cuda")
    ((before, after),) = losses(pipe, method(pipe))
    assert after < before


@needs_gpu
@pytest.mark.parametrize("name", PIPELINES)
def test_a_context_is_continued_as_on_the_cpu(name):
    clips = []
    for device in ("cpu", "cuda"):
        adapter = adapt(build(name).to(device))
        sampling = adapter.sampling(steps=3, frames=FRAMES, size=(SIDE, SIDE))
        noise = torch.randn(1, *adapter.noise_shape(sampling), generator=torch.Generator().manual_seed(0))
        clips.append(adapter.sample(CLIP[None, : adapter.context_frames], noise, sampling).astype(int))
    assert np.abs(clips[0] - clips[1]).mean() < 1


@needs_gpu
def test_the_built_in_model_is_guided_as_on_the_cpu(builtin):
    case, method = simulated_case(0, builtin, FRAMES), Method.choose("trajectory")
    on_cpu, on_gpu = (
        generate(adapter, [case], method, adapter.sampling(frames=FRAMES))[0].frames.astype(int)
        for adapter in (builtin, load_model(device="cuda"))
    )
    assert np.abs(on_cpu - on_gpu).mean() < 1


@needs_gpu
@pytest.mark.parametrize("method", [trajectory, smallest_error])
def test_a_compiled_denoiser_is_guided(method):
    pipe = build("wan").to("cuda")
    pipe.transformer = torch.compile(pipe.transformer)
    ((before, after),) = losses(pipe, method(pipe))
    assert after < before
