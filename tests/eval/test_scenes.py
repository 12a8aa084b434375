"""Scenes of random look and laws, scored with nothing given. The benchmark runs 200 on other seeds."""

import numpy as np
import pytest
from scorer_scenes import judge_clean, judge_planted
from scorer_worlds import FPS, KINDS, plant, random_world, render

from physcorr.video import open_clip, write_video


def clip_of(world):
    return open_clip(render(world), fps=FPS)


def test_clean_scenes_are_counted_placed_and_left_unflagged():
    rows = [judge_clean(clip_of(world), world.centers, world.laws.gravity) for world in map(random_world, range(12))]
    assert all(row["counted"] and np.median(row["errors"]) < 0.1 and row["gravity"] < 0.02 for row in rows)
    assert [row["said"] for row in rows] == [[]] * 12


HARD = {
    "a highlight": 265,
    "a plain margin around checks": 490,
    "a ball under a caption": 665,
    "a ball that has left by an open side": 430,
    "a bounce in the last frame": 776,
    "a soft still ball on a photograph": 326,
    "a lossy collision that is seen once": 425,
}


@pytest.mark.parametrize("seed", HARD.values(), ids=HARD)
def test_what_looks_like_a_violation_is_none(tmp_path, seed):
    world = random_world(seed)
    write_video(tmp_path / "clip.mp4", render(world), FPS, crf=world.crf)
    verdict = judge_clean(tmp_path / "clip.mp4", world.centers, world.laws.gravity)
    assert verdict["counted"] and verdict["said"] == []


def test_every_kind_of_violation_is_named_within_a_frame():
    named, missed = set(), []
    for seed in range(16):
        world, kind, frame = plant(random_world(seed), seed)
        verdict = judge_planted(kind, frame, clip_of(world))
        missed += [] if verdict["found"] else [(seed, kind, verdict)]
        named |= {kind} if verdict["named"] else set()
    assert named == set(KINDS) and len(missed) <= 2, missed  # a fault within a collision may pass for a heavier ball
