"""With no context, or one image, the state comes from the model's own x0 estimate."""

import json

import numpy as np
import pytest
import torch

from physcorr import SmallestErrorGuidance, TrajectoryGuidance, attach, score
from physcorr.cli import main
from physcorr.guidance import Guide
from physcorr.guidance.context import Context, DraftNotReady
from physcorr.sim import billiards, billiards_path, draw

FRAMES = 17
CLIP = draw(billiards(), billiards_path(3, 5)[0])


def sample(builtin, guide, given):
    with attach(builtin.pipe, guide) as trace:
        video = builtin.pipe(given, FRAMES, 20, torch.Generator().manual_seed(0)).frames[0]
    return score(video, billiards()), trace


@pytest.mark.parametrize("given", [None, CLIP[:1]], ids=["nothing", "one image"])
def test_trajectory_guidance_follows_the_models_own_start(builtin, given):
    control, _ = sample(builtin, Guide(), given)
    guided, trace = sample(builtin, TrajectoryGuidance(given), given)
    assert trace.updates
    assert guided.rollout_5 < control.rollout_5 / 3
    assert guided.scorable > 0.9 * guided.transitions


def test_smallest_error_needs_no_context(builtin):
    _, trace = sample(builtin, SmallestErrorGuidance(cap=1, start_step=17), None)
    assert trace.updates and min(update.source for update in trace.updates) >= 4


def test_a_draft_in_which_a_ball_flickers_is_not_used():
    centers = billiards_path(3, 5)[0]
    centers[2, 0] = np.nan
    assert Context.of_draft(CLIP, billiards(), 15).drafted
    with pytest.raises(DraftNotReady, match="came and went"):
        Context.of_draft(draw(billiards(), centers), billiards(), 15)


def test_the_command_scores_a_case_that_had_no_context(tmp_path):
    assert main(["guide", "--context", "0", "--frames", str(FRAMES), "--steps", "20", "--out", str(tmp_path)]) == 0
    scores = json.loads((tmp_path / "seed-0/run.json").read_text())["scores"]
    assert scores["guided"]["rollout_5"] < scores["control"]["rollout_5"] / 3
