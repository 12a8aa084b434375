import pytest
import torch
from stock_rig import CLIP, PIPELINES, build, make_certain, run

from physcorr import InputError
from physcorr.guidance import Guide, attach
from physcorr.models import adapt, prediction_errors, to_video


@pytest.mark.parametrize("name", [name for name in PIPELINES if name != "wan-experts"])
def test_training_calls_the_denoiser_as_sampling_does(name):
    pipe, steps = build(name), []
    with attach(pipe, Guide(), steps.append):
        unguided = {"true_cfg_scale": 1.0} if name == "hunyuan" else {}
        run(pipe, **{} if name == "pinned-wan" else {"guidance_scale": 1.0} | unguided)
    adapter, step = adapt(pipe), steps[2]
    (call,) = step.replay.calls
    output = adapter.predict(step.latents, call.timestep.max()[None], adapter.condition(to_video(CLIP), ["a red ball"]))
    torch.testing.assert_close(output, adapter.unpack(call.output, call), atol=1e-4, rtol=1e-4)
    assert adapter.given_slices == step.held


@pytest.mark.parametrize("variant", ["wan+euler", "pinned-wan", "animatediff", "animatediff+ddim-v"])
def test_an_exact_denoiser_has_no_prediction_error(variant):
    pipe = build(variant)
    points = make_certain(pipe, prompted=False)
    run(pipe)
    adapter, clean = adapt(pipe), points[0][None]
    level = pipe.scheduler.sigmas[2:3] if "wan" in variant else torch.tensor([0.4])
    given = torch.randn_like(clean), level, adapter.condition(to_video(CLIP), [""])
    assert prediction_errors(adapter, clean, *given) < 1e-8
    assert prediction_errors(adapter, clean + 0.5, *given) > 0.1


def test_two_denoisers_are_not_trained():
    with pytest.raises(InputError, match="two denoisers"):
        adapt(build("wan-experts")).condition(to_video(CLIP), [""])
