import diffusers
import numpy as np
import pytest
import torch
from stock_rig import CLIP, PIPELINES, STEPS, VARIANTS, build, denoisers, losses, make_certain, run, trajectory
from tiny import wan_transformer

from physcorr import InputError
from physcorr.guidance import Guide, attach
from physcorr.models import Adapter, adapt, continuing, register_adapter, to_video

_STOCHASTIC = ("cogvideox+dpm", "animatediff+ancestral")


def watch(pipe, on_step, **changes):
    with attach(pipe, Guide(), on_step):
        return run(pipe, **changes)


@pytest.mark.parametrize("variant", [*PIPELINES, "cogvideox+dpm", "animatediff+euler"])
def test_an_idle_hook_is_bit_identical_and_a_replay_gives_the_pipelines_own_prediction(variant):
    pipe, replayed = build(variant), []
    plain = run(pipe, cases=2)
    assert torch.equal(
        watch(pipe, lambda step: replayed.append((step.denoise(step.latents), step.clean)), cases=2), plain
    )
    assert len(replayed) >= STEPS - 1
    for again, first in replayed:
        torch.testing.assert_close(again, first, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_clean_estimate_of_an_exact_denoiser_decodes_to_the_pipelines_last_frames(variant):
    pipe, estimates = build(variant), []
    make_certain(pipe)

    def look(step):
        estimates.extend([step.clean, step.denoise(step.latents + torch.randn_like(step.latents))])

    frames = watch(pipe, look, output_type="np")
    for estimate in estimates:
        torch.testing.assert_close(estimate, estimates[-1], atol=2e-3, rtol=0)
    decoded = adapt(pipe).decode(estimates[0]).detach().movedim(1, -1).clamp(-1, 1) / 2 + 0.5
    assert np.abs(decoded.numpy() - frames).mean() < 0.002 * frames.std()


@pytest.mark.parametrize("variant", VARIANTS)
def test_an_edit_survives_the_scheduler(variant):
    pipe, plain, edited, nudged = build(variant), {}, {}, {}
    make_certain(pipe)
    watch(pipe, lambda step: plain.update({step.index: step}))
    edit = torch.randn_like(plain[2].latents)

    def move(step):
        edited[step.index] = step
        if step.index == 2:
            step.move_to(step.latents + edit)

    def nudge(step):
        nudged[step.index] = step
        step.nudge = edit if step.index == 2 else None

    watch(pipe, move)
    watch(pipe, nudge)
    edit[:, :, : plain[2].held] = 0

    def carried(step):
        """The clean estimate is fixed, so an edit is noise, and shrinks as the noise does."""
        now, then = step.level, step.next_level
        share = then.sigma / now.sigma
        return share**2 * now.signal / then.signal if variant in _STOCHASTIC else share

    torch.testing.assert_close(edited[3].latents - plain[3].latents, carried(plain[2]) * edit, atol=2e-3, rtol=0)
    torch.testing.assert_close(nudged[4].latents - plain[4].latents, carried(plain[3]) * edit, atol=2e-3, rtol=0)


@pytest.mark.parametrize("variant", ["wan", "cogvideox", "ltx", "hunyuan", "animatediff", "animatediff+euler"])
def test_a_replay_at_another_latent_is_what_the_pipeline_computes_there(variant):
    pipe, seen = build(variant), []
    watch(pipe, lambda step: seen.append(step))
    watch(pipe, lambda step: seen.append(step), generator=torch.Generator().manual_seed(1))
    first, other = seen[0], seen[STEPS]
    with torch.no_grad():
        torch.testing.assert_close(first.denoise(other.latents), other.clean, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("variant", ["wan", "cogvideox+dpm", "ltx", "hunyuan", "animatediff", "animatediff+euler"])
def test_a_pipeline_that_takes_no_context_can_continue_one(variant):
    pipe, steps = build(variant), []
    adapter = adapt(pipe)
    known = adapter.encode(to_video(CLIP[: adapter.context_frames]))
    with continuing(pipe, CLIP[: adapter.context_frames]):
        last = adapter.unpack(watch(pipe, steps.append), steps[-1].replay.calls[0])
    assert steps[0].held == known.shape[2]
    torch.testing.assert_close(last[:, :, : known.shape[2]], known, atol=2e-3, rtol=0)


@pytest.mark.parametrize("variant", ["wan-experts", "animatediff"])
def test_the_hook_comes_off_after_an_exception(variant):
    pipe = build(variant)
    before = run(pipe)

    def fail(step):
        with torch.enable_grad():
            step.denoise(step.latents.clone().requires_grad_())
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), continuing(pipe, CLIP[:5]):
        watch(pipe, fail)
    assert "step" not in vars(pipe.scheduler)
    assert not any(denoiser._forward_hooks for denoiser in denoisers(pipe))
    assert all(weight.requires_grad for weight in pipe.vae.parameters())
    assert not pipe.vae.is_gradient_checkpointing
    assert torch.equal(run(pipe), before)


def test_a_run_that_failed_within_a_step_does_not_confuse_the_next():
    pipe = build("wan")
    before = run(pipe)
    with attach(pipe, Guide()):
        with pytest.raises(RuntimeError):  # after the first of its two denoiser calls
            run(pipe, negative_prompt=None, negative_prompt_embeds=torch.zeros(1, 1, 3))
        assert torch.equal(run(pipe), before)


def cached(pipe):
    pipe.transformer = wan_transformer(num_layers=2)
    pipe.transformer.enable_cache(diffusers.FirstBlockCacheConfig())


@pytest.mark.parametrize(
    ("variant", "spoil", "words"),
    [
        ("animatediff", lambda pipe: setattr(pipe, "scheduler", diffusers.PNDMScheduler()), "PNDMScheduler is not"),
        ("animatediff", lambda pipe: pipe.scheduler.register_to_config(thresholding=True), "thresholding"),
        ("cogvideox", lambda pipe: pipe.transformer.register_to_config(patch_size_t=2), "CogVideoX 1.5"),
        ("wan", lambda pipe: setattr(pipe, "__class__", diffusers.WanVACEPipeline), "WanVACEPipeline has no adapter"),
        ("wan", cached, "disable_cache"),
    ],
)
def test_an_unsupported_pipeline_is_refused_on_attaching(variant, spoil, words):
    pipe = build(variant)
    spoil(pipe)
    with pytest.raises(InputError, match=words):
        attach(pipe, Guide()).__enter__()


@pytest.mark.parametrize(
    ("variant", "changes", "words"),
    [
        ("ltx", {"guidance_rescale": 0.7}, "guidance_rescale"),
        ("ltx-condition", {"strength": 0.5}, "strength 1"),
        ("ltx-condition", {"frame_index": 8}, "frame_index 0"),
        ("cogvideox", {"num_frames": 13}, "use 9 or 17"),
    ],
)
def test_an_unsupported_setting_is_refused_before_the_first_step(variant, changes, words):
    with pytest.raises(InputError, match=words):
        watch(build(variant), pytest.fail, **changes)


class Reversed(diffusers.DiffusionPipeline):
    """Someone's own pipeline, whose latents have their channels last."""

    def __init__(self, transformer, scheduler):
        super().__init__()
        self.register_modules(transformer=transformer, scheduler=scheduler)

    def __call__(self, latents, gain=1.0):
        self.scheduler.set_timesteps(3)
        for timestep in self.scheduler.timesteps:
            output = self.transformer(latents, timestep)
            latents = self.scheduler.step(gain * output, timestep, latents).prev_sample
        return latents


class Shrink(torch.nn.Module):
    def forward(self, latents, timestep):
        return latents * torch.arange(3)


class ReversedAdapter(Adapter):
    def encode(self, video):
        return video

    def decode(self, latents):
        return latents

    def unpack(self, tensor, call):
        return tensor.movedim(-1, 1)

    def pack(self, latents):
        return latents.movedim(1, -1)


def test_a_user_can_register_an_adapter(monkeypatch):
    monkeypatch.setattr("physcorr.models.registry._REGISTERED", {})
    pipe, noise = Reversed(Shrink(), diffusers.FlowMatchEulerDiscreteScheduler()), torch.randn(1, 2, 4, 4, 3)
    register_adapter(Reversed, ReversedAdapter)
    with attach(pipe, Guide(), lambda step: step.index or step.move_to(2 * step.latents)):
        doubled = pipe(noise)
        with pytest.raises(InputError, match="more than classifier-free guidance"):
            pipe(noise, gain=1.1)
    torch.testing.assert_close(doubled, 2 * pipe(noise))


@pytest.mark.parametrize("name", ["wan", "ltx"])
def test_a_compiled_denoiser_is_guided_as_a_plain_one_is(name):
    plain, compiled = build(name), build(name)
    # The wrapper is the real one, but no time goes on tracing; tests/gpu compiles in earnest.
    compiled.transformer = torch.compile(compiled.transformer, backend="eager")
    with torch.compiler.set_stance("force_eager"):
        assert losses(compiled, trajectory(compiled)) == losses(plain, trajectory(plain)) != [[]]


def test_ltx_starts_from_a_picture_on_the_models_own_device():
    adapter = adapt(build("ltx-image").to("meta"))
    noise = torch.zeros(1, *adapter.noise_shape(adapter.sampling(frames=17, size=CLIP.shape[1:3])))
    assert adapter.start_arguments(to_video(CLIP[:1]), noise)["latents"].is_meta
