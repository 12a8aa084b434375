"""Scenes of random look and laws, scored with nothing given. The benchmark runs 200 on other seeds."""

import numpy as np
from scorer_scenes import judge_clean, judge_planted
from scorer_worlds import FPS, KINDS, plant, random_world, render

from physcorr.video import open_clip


def clip_of(world):
    return open_clip(render(world), fps=FPS)


def test_clean_scenes_are_counted_placed_and_left_unflagged():
    rows = [judge_clean(clip_of(world), world.centers, world.laws.gravity) for world in map(random_world, range(12))]
    assert all(row["counted"] and np.median(row["errors"]) < 0.1 and row["gravity"] < 0.02 for row in rows)
    assert [row["said"] for row in rows] == [[]] * 12


def test_every_kind_of_violation_is_named_within_a_frame():
    named = set()
    for seed in range(16):
        world, kind, frame = plant(random_world(seed), seed)
        verdict = judge_planted(kind, frame, clip_of(world))
        assert verdict["found"], (seed, kind, verdict)
        named |= {kind} if verdict["named"] else set()
    assert named == set(KINDS)
