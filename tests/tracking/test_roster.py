"""Linking, and choosing the balls, from made-up detections."""

import numpy as np
from drawn import BLUE, RED, WHITE, line, plain

from physcorr.tracking import Detections, Footage, Point
from physcorr.tracking.camera import STILL_POSE
from physcorr.tracking.discs import CONTRAST
from physcorr.tracking.link import BALL, link_tracklets
from physcorr.tracking.roster import find_roster

MOVER = line((20, 90), (5, 0)), 10, RED, 0.999


def still(x, y):
    return line((x, y), (0, 0))


def during(path, first, stop):
    return np.where((np.arange(len(path)) >= first) & (np.arange(len(path)) < stop), path.T, np.nan).T


def footage(*things):
    """Each thing is (path (30, 2), radius, colour, score)."""
    shown = [[(*path[t], *rest) for path, *rest in things if np.isfinite(path[t]).all()] for t in range(30)]
    found = Detections.of([[(x, y, radius, score, 0.2, 1) for x, y, radius, _, score in frame] for frame in shown])
    found.colors[:], found.discs[:, CONTRAST] = [thing[3] for frame in shown for thing in frame], 100
    return Footage(found, np.tile(STILL_POSE, (30, 1)), plain(), 1, None)


def balls(*things, points=()):
    return find_roster(footage(*things), 5, points).centers(30).swapaxes(0, 1)


def test_look_alikes_that_cross_keep_their_tracklets():
    found = footage(MOVER, (line((165, 60), (-5, 2)), *MOVER[1:])).detections
    assert link_tracklets(found.discs, found.starts, 0 * found.colors).tolist() == [0, 1] * 30


def test_a_tracklet_follows_a_fast_bounce_and_a_short_gap():
    path = np.column_stack([20 + 4.0 * np.arange(30), 20 + np.abs(30 * np.arange(30) % 300 - 150)])
    path[12:14] = np.nan
    found = footage((path, 4, WHITE, 0.99)).detections
    assert not link_tracklets(found.discs, found.starts, 0 * found.colors).any()


def test_what_moves_and_what_matches_it_are_balls_and_other_round_things_are_not():
    twin, lamp, hand = still(200, 30), still(60, 30), line((30, 150), (3, 0))
    found = balls(MOVER, (twin, 10, BLUE, 0.995), (lamp, 22, WHITE, 0.995), (hand, 18, WHITE, 0.6))
    np.testing.assert_array_equal(found, [twin, MOVER[0]])


def test_a_still_thing_of_another_size_is_a_ball_if_it_is_hit():
    big = 16, BLUE, 0.998
    rebound = np.column_stack([120 - 5.0 * abs(np.arange(30) - 20), np.full(30, 90)]), *MOVER[1:]
    assert len(balls(rebound, (still(146, 90), *big))) == 2 and len(balls(rebound, (still(146, 30), *big))) == 1


def test_a_marking_that_rides_on_a_ball_is_none():
    np.testing.assert_array_equal(balls(MOVER, (MOVER[0] + 3, 4, WHITE, 0.99)), [MOVER[0]])


def test_a_ball_that_is_lost_for_a_while_stays_one_ball():
    path = MOVER[0].copy()
    path[8:20] = np.nan
    np.testing.assert_array_equal(balls((path, *MOVER[1:])), [path])


def test_a_ball_that_comes_in_is_a_ball_and_one_that_pops_up_is_an_extra():
    entering, popping = during(line((-60, 30), (6, 0)), 10, 30), during(line((60, 150), (3, 0)), 10, 30)
    roster = find_roster(footage(MOVER, (entering, 10, BLUE, 0.999), (popping, 10, WHITE, 0.999)), 5)
    np.testing.assert_array_equal(roster.centers(30).swapaxes(0, 1), [MOVER[0], entering])
    assert (roster.ranks == BALL).all()


def test_a_point_chooses_even_a_doubtful_thing_and_nothing_else():
    toy = line((30, 150), (3, 0))
    np.testing.assert_array_equal(balls(MOVER, (toy, 18, WHITE, 0.4), points=[Point(62, 155, 10)]), [toy])
    assert find_roster(footage(MOVER), 5, [Point(20, 90), Point(20, 90, 20)]).missed == [1]
