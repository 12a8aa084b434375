import numpy as np
import torch

from physcorr.dpo.local import local_costs, local_pairs, sides_of
from physcorr.dpo.reward.faults import broken_path
from physcorr.sim import Simulation, billiards, billiards_path


def costs_of(centers):
    return local_costs(Simulation.from_centers(centers, billiards()))


def test_a_fault_costs_its_own_ball_around_its_own_frame():
    centers = billiards_path(0)[0]
    centers[30, 2] += 0.2
    costs = costs_of(centers)
    ball, frame = np.unravel_index(costs.argmax(), costs.shape)
    assert (ball, abs(frame - 30) <= 5) == (2, True)
    assert costs[:, :24].max() < 0.05 * costs.max()


def test_slowing_down_does_not_lower_the_cost_of_a_wobble_that_shrinks_with_it():
    wobble = np.random.default_rng(0).normal(0, 0.03, (49, 5, 2))
    wobble[:25] = 0
    fast, slow = costs_of(billiards_path(1)[0] + wobble), costs_of(broken_path(1, "slowed", 0.5) + 0.7 * wobble)
    assert slow[:, 28:].mean() > fast[:, 28:].mean()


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
