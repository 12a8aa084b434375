import numpy as np
import pytest
import torch

from physcorr.dpo.local import local_costs, local_pairs, local_speeds, priced_costs, sides_of
from physcorr.inference import Simulation
from physcorr.sim import billiards, billiards_path


def costs_of(centers):
    return local_costs(Simulation.from_centers(centers, billiards()))


def test_a_fault_costs_its_own_ball_around_its_own_frame():
    centers = billiards_path(0)[0]
    centers[30, 2] += 0.2
    costs = costs_of(centers)
    ball, frame = np.unravel_index(costs.argmax(), costs.shape)
    assert (ball, abs(frame - 30) <= 5) == (2, True)
    assert costs[:, :24].max() < 0.05 * costs.max()


def test_speeds_are_each_balls_own_over_the_contexts():
    centers, velocities = billiards_path(1)
    true = np.linalg.norm(velocities, axis=2).T
    speeds = local_speeds(Simulation.from_centers(centers, billiards()))
    assert np.median(np.abs(speeds - true / np.sqrt(np.square(true[:, 4]).mean()))[:, 5:]) < 0.01


@pytest.mark.parametrize(("usual", "winner"), [(0.9, 1), (1.2, 0)])
def test_errors_that_grow_with_speed_favour_the_faster_sample_only_if_all_are_too_slow(usual, winner):
    speeds = [np.broadcast_to(usual + np.array([-0.1, 0.1])[:, None, None], (2, 5, frames)) for frames in (9, 12)]
    for priced in priced_costs([30 * each for each in speeds], speeds):
        assert (priced.argmin(axis=0) == winner).all()


def test_each_place_has_its_own_winner():
    costs = torch.tensor([[1.0, 5], [2, 3], [4, 3]]).view(1, 3, 1, 2)  # three samples, one ball, two frames
    indices, gaps = local_pairs(costs)
    names = torch.tensor([10, 20, 30]).view(1, 3, 1, 1).expand(1, 3, 1, 2)
    assert sides_of(names, indices)[0, :, 0].tolist() == [
        [[10, 20], [20, 10]],
        [[10, 30], [30, 10]],
        [[20, 30], [20, 30]],
    ]
    assert gaps[0, :, 0].tolist() == [[1, 2], [3, 2], [2, 0]]
