import copy

import numpy as np
import pytest
import torch

from physcorr import InputError, LargestErrorGuidance, Simulation, SmallestErrorGuidance, rollout
from physcorr.eval import usable_sources
from physcorr.experiments.pinned import one_thread
from physcorr.guidance import Draft, Guide
from physcorr.guidance.rules import normalised_gradient
from physcorr.guidance.sources import SmallestError, largest_error
from physcorr.models import to_frames, to_video
from physcorr.models.builtin.adapter import BilliardsAdapter
from physcorr.sim import billiards, billiards_path, draw


def sigma(step, steps=10):
    left = 1 - step / steps
    return 5 * left / (1 + 4 * left)


def latents_at(run, guide, index):
    seen = {}
    _, trace = run(guide, on_step=lambda step: seen.update({step.index: step.latents.clone()}))
    return seen[index], trace


def clean_by_hand(denoiser, z, level):
    timesteps = torch.full((1, z.shape[2]), 1000 * level, dtype=z.dtype)
    timesteps[:, :5] = 0
    return z - level * denoiser(z, timesteps)


def test_one_update_matches_the_published_steps_done_by_hand(run, builtin, truth):
    z, _ = latents_at(run, Guide(), 9)
    moved, trace = latents_at(run, SmallestErrorGuidance(truth[:5], cap=1, start_step=9, strength=0.3), 9)

    z.requires_grad_()
    x0 = clean_by_hand(builtin.pipe.transformer, z, sigma(9))
    frames = to_frames(builtin.pipe.vae.decode(x0))[0]
    frames[:5] = truth[:5]
    sim = Simulation.from_video(frames, scene=billiards())
    predicted = rollout(sim, 1).centers
    errors = np.where(sim.seen, np.linalg.norm(predicted - sim.centers, axis=-1), 200**0.5).mean(1)
    source = min((k for k in range(4, len(frames) - 1) if usable_sources(sim)[k]), key=lambda k: errors[k + 1])
    wanted = builtin.pipe.vae.encode(to_video(draw(billiards(), predicted)))
    loss = (x0 - wanted)[:, :, source + 1].square().mean()
    gradient = torch.autograd.grad(loss, z)[0][:, :, 5:]
    change = -0.3 * (sigma(9) - sigma(10)) * loss.sqrt() * gradient / gradient.square().mean().sqrt().clamp(min=1e-6)

    (update,) = trace.updates
    assert (update.step, update.source, update.frame) == (9, source, source + 1)
    assert update.error_before == pytest.approx(errors[source + 1])
    assert update.loss == pytest.approx(loss.item(), rel=0.02)
    assert torch.equal(moved[:, :, :5], z[:, :, :5])
    assert ((moved - z)[:, :, 5:] - change).norm() < 0.02 * change.norm()


def test_the_gradient_matches_finite_differences(run, builtin):
    z, _ = latents_at(run, Guide(), 8)
    z, denoiser = z.double().requires_grad_(), copy.deepcopy(builtin.pipe.transformer).double()

    def loss(latents):
        return (clean_by_hand(denoiser, latents, sigma(8)) - latents.detach().new_tensor(0.5))[:, :, 9].flatten().pow(
            2
        ) @ ramp

    ramp = torch.linspace(0, 1, 5 * 16 * 16, dtype=torch.float64)
    direction = normalised_gradient(loss(z), z, pinned=5)
    probes = torch.randn(3, *z.shape, dtype=z.dtype, generator=torch.Generator().manual_seed(1))
    probes[:, :, :, :5] = 0
    with torch.no_grad():
        slopes = torch.stack(
            [(loss(z + 1e-7 * probe) - loss(z - 1e-7 * probe)) / 2e-7 for probe in [direction, *probes]]
        )
    rms = slopes[0] / direction[:, :, 5:].numel()
    assert torch.allclose(slopes[1:], rms * (probes * direction).flatten(1).sum(1), rtol=1e-3)
    assert direction[:, :, 5:].square().mean().item() == pytest.approx(1)


def test_a_cap_of_zero_is_bit_identical_and_says_why(run, truth):
    latents, trace = run(SmallestErrorGuidance(truth[:5], cap=0))
    assert torch.equal(latents, run(Guide())[0])
    assert (trace.idle_reason, trace.denoiser_calls) == ("the cap is 0", 10)


def test_an_unreachable_threshold_is_bit_identical_and_says_why(run, truth):
    latents, trace = run(SmallestErrorGuidance(truth[:5], threshold=1e9, start_step=9))
    assert torch.equal(latents, run(Guide())[0])
    assert "threshold" in trace.idle_reason


def test_the_trace_holds_every_update_with_its_strength_and_outcome(run, truth):
    _, trace = run(SmallestErrorGuidance(truth[:5], cap=2, start_step=7, final_strength=0.1))
    assert [update.step for update in trace.updates] == [7, 7, 8, 8, 9, 9]
    assert [update.strength for update in trace.updates] == pytest.approx([0.7, 0.7, 0.45, 0.45, 0.1, 0.1])
    assert trace.audit()["audited"] == 6


@pytest.mark.parametrize(
    "variant",
    [
        {"horizon": 5},
        {"size": "fixed"},
        {"entries": "target"},
        {"loss": "pixels"},
        {"loss": "moments"},
        {"threshold": 3},
    ],
    ids=str,
)
def test_each_variant_moves_the_future_in_its_own_way(run, truth, variant):
    plain, _ = latents_at(run, SmallestErrorGuidance(truth[:5], cap=1, start_step=9), 9)
    moved, trace = latents_at(run, SmallestErrorGuidance(truth[:5], cap=1, start_step=9, **variant), 9)
    (update,) = trace.updates
    assert update.frame == update.source + variant.get("horizon", 1)
    assert not torch.equal(moved, plain)
    assert torch.equal(moved[:, :, :5], plain[:, :, :5])


def test_entries_target_touches_one_slice(run, truth):
    moved, trace = latents_at(run, SmallestErrorGuidance(truth[:5], cap=1, start_step=9, entries="target"), 9)
    changed = (moved != latents_at(run, Guide(), 9)[0]).any(dim=(0, 1, 3, 4))
    assert changed.nonzero().flatten().tolist() == [trace.updates[0].frame]


@pytest.mark.parametrize("loss", ["latent", "pixels", "moments"])
def test_small_updates_lower_each_loss(run, truth, loss):
    guide = SmallestErrorGuidance(truth[:5], cap=2, start_step=9, strength=1e-3, size="fixed", loss=loss)
    guide.source = lambda draft, first, rng: 4
    before, after = run(guide)[1].updates
    assert after.loss < before.loss


def test_the_pilot_keeps_only_moves_that_lower_the_clips_error(run, builtin, truth):
    guide, errors = LargestErrorGuidance(truth[:5], cap=4, start_step=9), []
    guide.source = lambda draft, first, rng: errors.append(draft.error) or largest_error(draft, first, rng)
    _, trace = run(guide)
    assert len(errors) > 1
    assert (np.diff(errors) < 0).all()
    assert {update.strength for update in trace.updates} <= {0.1, 0.03, 0.01, 0.003}


def test_a_rule_that_refuses_rolls_back(run, truth):
    latents, trace = run(LargestErrorGuidance(truth[:5], start_step=9, trials=[0]))
    assert torch.equal(latents, run(Guide())[0])
    assert "no strength" in trace.idle_reason


def test_cases_of_a_batch_do_not_affect_each_other(run, truth):
    other = draw(billiards(), billiards_path(4, 5)[0])
    both, trace = run(SmallestErrorGuidance([other, truth[:5]], cap=1, start_step=9), contexts=[other, truth[:5]])
    alone, _ = run(SmallestErrorGuidance(truth[:5], cap=1, start_step=9))
    assert [update.case for update in trace.updates] == [0, 1]
    assert (both[1] - alone[0]).norm() < 0.1 * (alone - run(Guide())[0]).norm()


def test_gradients_found_ahead_change_nothing_whether_or_not_they_are_used(run, truth, monkeypatch):
    results, gradients = [], []
    for reentrant in (False, True):
        monkeypatch.setattr(BilliardsAdapter, "reentrant", reentrant)
        guide = SmallestErrorGuidance(truth[:5], cap=6, start_step=7, end_step=7)
        sources, losses = iter([4, 4, 4, 4, 9, 4]), []
        guide.source = lambda *_, sources=sources: next(sources)
        guide.loss = lambda aim, loss=guide.loss, losses=losses: losses.append(aim) or loss(aim)
        with one_thread():
            results.append(run(guide))
        gradients.append(len(losses))
    assert torch.equal(results[0][0], results[1][0]) and results[0][1].updates == results[1][1].updates
    assert gradients == [6, 7]  # two guesses were right, and one was not


def test_inference_mode_is_refused(run, truth):
    with torch.inference_mode(), pytest.raises(InputError, match="inference_mode"):
        run(SmallestErrorGuidance(truth[:5]))


def draft_with(errors, usable):
    return Draft(None, None, None, 1, np.array(errors), np.array(usable))


def test_the_threshold_is_fixed_by_the_first_pass():
    first = draft_with([0.01, 0.4, 0.9, 0.5], [False, True, True, True])
    later = draft_with([0.3, 0.19, 0.9, 0.21], [False, True, True, True])
    rng = np.random.default_rng(0)
    assert SmallestError(0.5)(first, first, rng) == 1
    assert SmallestError(0.5)(later, first, rng) == 3
    assert SmallestError(0.5)(draft_with([1, 0.1, 0.2, 0], first.usable), first, rng) is None


def test_ties_follow_the_seed():
    tied = draft_with([0.5] * 20, [True] * 20)
    picks = [SmallestError()(tied, tied, np.random.default_rng(seed)) for seed in (0, 0, 1, 2, 3)]
    assert picks[0] == picks[1]
    assert len(set(picks)) > 1
