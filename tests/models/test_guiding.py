"""The guidance methods on each stock pipeline. A random model draws no balls, so the methods get a known track."""

from collections import Counter

import accelerate
import numpy as np
import pytest
import torch
from stock_rig import CLIP, FRAMES, PIPELINES, SCENE, SIDE, build, denoisers, losses, smallest_error, trajectory

from physcorr import InputError
from physcorr.experiments import generate
from physcorr.experiments.cases import any_case
from physcorr.guidance import Method
from physcorr.models import adapt
from physcorr.models.memory import lean_gradients


@pytest.mark.parametrize("method", [trajectory, smallest_error])
@pytest.mark.parametrize("name", PIPELINES)
def test_updates_lower_the_latent_loss(name, method):
    pipe = build(name)
    ((before, after),) = losses(pipe, method(pipe))
    assert after < before


@pytest.mark.parametrize("method", [trajectory, smallest_error])
@pytest.mark.parametrize("name", ["wan", "cogvideox", "ltx-condition", "hunyuan", "animatediff"])
def test_a_batch_in_bfloat16(name, method):
    pipe = build(name).to(torch.bfloat16)
    first, second = losses(pipe, method(pipe), cases=2)
    assert first[1] < first[0] and second[1] < second[0] and first != second


def offload_layers(pipe):
    """What `enable_sequential_cpu_offload` does, which cannot itself take the CPU for its device."""
    for network in (pipe.text_encoder, pipe.transformer, pipe.vae):
        accelerate.cpu_offload(network, torch.device("cpu"))


@pytest.mark.parametrize("offload", [lambda pipe: pipe.enable_model_cpu_offload(device="cpu"), offload_layers])
def test_offloading_changes_nothing(offload):
    pipe = build("wan")
    plain = losses(pipe, smallest_error(pipe, loss="pixels"))
    offload(pipe)
    assert losses(pipe, smallest_error(pipe, loss="pixels")) == plain


def test_group_offloading_is_refused_only_where_gradients_are_needed():
    pipe = build("wan")
    pipe.transformer.enable_group_offload(torch.device("cpu"), offload_type="leaf_level")
    assert losses(pipe, trajectory(pipe))[0]
    with pytest.raises(InputError, match="group offloading"):
        losses(pipe, smallest_error(pipe))


@pytest.mark.parametrize("name", PIPELINES)
def test_the_inputs_future_frames_change_nothing(name, tmp_path):
    adapter = adapt(build(name))
    sampling, known = adapter.sampling(steps=3, frames=FRAMES, size=(SIDE, SIDE)), adapter.context_frames

    def continued(frames):
        np.save(tmp_path / "clip.npy", frames)
        case = any_case(tmp_path / "clip.npy", 0, adapter, sampling, SCENE)
        (result,) = generate(adapter, [case], Method.choose("trajectory"), sampling)
        assert result.trace.updates
        return result.frames

    whole = continued(CLIP)
    assert np.array_equal(continued(np.concatenate([CLIP[:known], 255 - CLIP[known:]])), whole)
    assert not np.array_equal(continued(CLIP[:, ::-1]), whole)


def test_a_context_of_another_size_is_refused():
    pipe = build("wan")
    with pytest.raises(InputError, match="the context is 32x32, but the model draws 64x32"):
        losses(pipe, trajectory(pipe), width=64)


def test_weights_that_give_nan_stop_the_run():
    pipe = build("wan")
    denoisers(pipe)[0].proj_out.bias.data[0] = torch.nan
    with pytest.raises(InputError, match="not finite at step 0"):
        losses(pipe, trajectory(pipe))


def vae_traffic(pipe, guide):
    """How often each half of the VAE began a clip, and whether a gradient could pass through it."""
    seen = Counter()
    for half, layer in {"encode": pipe.vae.quant_conv, "decode": pipe.vae.post_quant_conv}.items():
        layer.register_forward_hook(lambda _, __, output, half=half: seen.update([(half, output.requires_grad)]))
    losses(pipe, guide)
    return seen


def test_the_vae_runs_only_as_the_method_needs():
    pipe = build("wan")
    assert vae_traffic(pipe, trajectory(pipe)) == {("encode", False): 1, ("decode", False): 1}
    assert vae_traffic(pipe, smallest_error(pipe)) == {("encode", False): 2, ("decode", False): 3}
    assert vae_traffic(pipe, smallest_error(pipe, loss="pixels")).keys() == {("decode", False), ("decode", True)}


@pytest.mark.parametrize("name", ["wan", "cogvideox", "ltx", "hunyuan", "animatediff"])
def test_a_decoder_keeps_few_activations_for_its_gradient(name):
    pipe = build(name)
    adapter = adapt(pipe)
    latents = torch.randn(1, *adapter.noise_shape(adapter.sampling(frames=FRAMES, size=(SIDE, SIDE)))) / 4

    def decoded(decode):
        kept, leaf = [], latents.clone().requires_grad_()
        with torch.autograd.graph.saved_tensors_hooks(
            lambda each: kept.append(each.numel()) or each, lambda each: each
        ):
            video = decode(leaf)
        inside = video.detach().abs() < 1
        return video, torch.autograd.grad((video * inside).square().sum(), leaf)[0], sum(kept)

    stock = adapt(pipe)
    if name == "wan":
        stock.vae_decode = lambda scaled: pipe.vae.decode(scaled).sample
    *wanted, plain = decoded(stock.decode)
    with lean_gradients(adapter, latents):
        *found, lean = decoded(adapter.decode)
    torch.testing.assert_close(found, wanted, atol=1e-3, rtol=1e-3)
    assert lean < 0.6 * plain
