"""Where the walls are, and how much a bounce off them loses."""

from typing import NamedTuple

import numpy as np

from ...tracking.background import difference, is_flat
from .bounces import Bounces, fit_restitution, weighted_median
from .forces import Forces

_BORDER_SHARE = 0.02  # of the picture: a wall this near its border needs no further evidence
_STRAY_SHARE = 0.05  # of the sightings may lie beyond a wall in mid-picture
_LINE_SLACKS = np.array([-1.0, 1.0])  # pixels: compression shifts a line of colour


class Walls(NamedTuple):
    places: np.ndarray  # (4,) left, top, right, bottom; infinite where open
    touched: np.ndarray  # (4,) whether a ball was seen to bounce off it, or rest on it
    restitution: float | None
    options: list[np.ndarray]  # for each side that no clear bounce measured, other places that a ball comes near


def fit_walls(
    centers: np.ndarray,
    radii: np.ndarray,
    bounces: Bounces,
    unpaired: np.ndarray,
    forces: Forces,
    background: np.ndarray,
) -> Walls:
    """A turn proves a wall only at the picture's border, on a line in the picture, on the floor, or if it recurs there.

    Each side is measured as an inset: the distance inward from the picture's border.
    """
    size = np.array(background.shape[1::-1], float)
    insets, touched, crossed, nearest = np.zeros(4), np.zeros(4, bool), np.zeros(4, bool), np.zeros(4)
    hits, lines = np.zeros((3, len(unpaired))), _lines(background)
    unseen, (turned_back, measured), strides = _just_unseen(centers), np.zeros((2, 4), bool), np.zeros(4)
    for side in range(4):
        axis, out = side % 2, 1 if side > 1 else -1
        border = size[axis] * (side > 1)
        gaps = out * (border - centers[..., axis]) - radii
        seen, beyond = gaps[np.isfinite(gaps)], out * (border - unseen[:, axis])
        arrival, impulse = out * bounces.arrivals[:, axis], -out * bounces.impulses[:, axis]
        square = np.abs(bounces.impulses[:, 1 - axis]) < 0.35 * impulse + forces.tolerance
        turned = unpaired & square & (arrival > forces.tolerance) & (impulse > 0.85 * arrival)
        places = out * (border - bounces.places[:, axis]) - radii[bounces.balls]
        slack = 0.1 * radii.mean() + forces.tolerance
        floor = out * forces.gravity[axis] > 0.5 * np.hypot(*forces.gravity)
        nearest[side], drawn = seen.min(), out * (border - lines[axis])
        strides[side] = np.nanmax(np.abs(np.diff(gaps, axis=0)), initial=0)
        escapes = (np.isnan(gaps[1:]) & (gaps[:-1] < -0.3 * radii)).sum()
        turned_back[side] = (2 * gaps[1:-1] - gaps[:-2] < np.minimum(gaps[2:], 0) - forces.tolerance).any()
        for inset, agree in _candidates(places, turned, bounces.alone, 2 * slack + 0.2 * radii.mean()):
            at_border = -1.3 * radii.max() < inset < _BORDER_SHARE * size[axis] + 0.3 * radii.mean()
            marked = (np.abs(drawn - inset) < 1.5 + 0.3 * radii.mean()).any()
            contains = (seen < inset - 0.3 * radii.mean() - slack).mean() <= _STRAY_SHARE
            recurs = agree.sum() > 1
            if inset < -0.3 * radii.mean() and escapes >= agree.sum():  # a ball's last glimpse may look like a turn
                continue
            if ((at_border or marked) and (contains or (recurs and not floor))) or (contains and (floor or recurs)):
                insets[side], touched[side], measured[side] = inset, True, bounces.alone[agree].any()
                hits[:, agree] = arrival[agree], (impulse - arrival)[agree], bounces.alone[agree]
                break
        if floor and not touched[side] and turned.sum() > 1 and places[turned].min() < nearest[side] + radii.mean():
            insets[side], touched[side] = np.quantile(seen, 0.02), True  # real floors are seen in perspective
        resting = gaps[1:-1][np.maximum(np.abs(gaps[2:] - gaps[1:-1]), np.abs(gaps[1:-1] - gaps[:-2])) < 0.1]
        resting = resting[resting < nearest[side] + 0.3 * radii.min() + slack]
        if floor and len(resting) > 2 and not (touched[side] and hits[2].sum() > 1):
            insets[side], touched[side] = np.median(resting), True
        crossed[side] = not touched[side] and nearest[side] < -min(0.3 * radii.mean() + slack, 0.8 * radii.mean())
        crossed[side] |= not touched[side] and (beyond < 0).any()
        if not touched[side]:  # the innermost line that no ball crosses, if the picture has a frame
            frames = drawn[(drawn < nearest[side] + 0.3 * radii.mean()) & (drawn < 0.2 * size[axis]) & (drawn > 0)]
            insets[side] = frames.max(initial=0.0)
    # Small insets come from the collision radius, and so hold on every side.
    small = insets[touched & (np.abs(insets) < 0.35 * radii.mean())]
    insets[~touched & (insets == 0)] = np.median(small) if len(small) else 0.0
    insets = np.where(touched, insets, np.minimum(insets, nearest))
    insets[crossed | (~touched & ~turned_back & crossed.any() & (touched.sum() < 2))] = -np.inf
    arrivals, departures, alone = hits[:, hits[0] > 0]
    restitution = fit_restitution(arrivals, departures, alone > 0, forces.tolerance)
    options = []
    for side in range(4):
        others = np.unique(np.round([0, *insets[touched], *(insets[side] + _LINE_SLACKS)], 1))
        reached = (others < nearest[side] + 0.3) & (others > nearest[side] - strides[side] / 2)
        others = others[reached & ~measured[side] & ~crossed[side]]
        options.append(others if side < 2 else size[side % 2] - others)
    return Walls(np.concatenate([insets[:2], size - insets[2:]]), touched, restitution, options)


def _candidates(
    places: np.ndarray, turned: np.ndarray, alone: np.ndarray, slack: float
) -> list[tuple[float, np.ndarray]]:
    """The places at which balls turned, best supported first, each with the bounces that agree on it."""
    weights, left = np.where(alone, 1.0, 0.1), turned.copy()
    found: list[tuple[float, np.ndarray]] = []
    while left.any() and len(found) < 3:
        options = places[left][:100]
        votes = (np.abs(options[:, None] - places[left]) < slack) @ weights[left]
        agree = left & (np.abs(places - options[np.lexsort([options, -votes])[0]]) < slack)
        found.append((weighted_median(places[agree], weights[agree]), agree))
        left &= ~agree
    return found


def _just_unseen(centers: np.ndarray) -> np.ndarray:
    """(n, 2) where balls would be in the frame before their first sighting, and in the one after their last."""
    places = []
    for path in (centers, centers[::-1]):
        first, balls = np.isfinite(path[..., 0]).argmax(axis=0), np.arange(path.shape[1])
        places.append((2 * path[first, balls] - path[np.minimum(first + 1, len(path) - 1), balls])[first > 0])
    return np.concatenate(places)


def _lines(background: np.ndarray) -> list[np.ndarray]:
    """The x of each long vertical edge in the background, and the y of each horizontal one.

    In a busy pattern, only the edge of a plain margin counts.
    """
    found = []
    for axis, (before, after) in enumerate(
        [(background[:, :-1], background[:, 1:]), (background[:-1], background[1:])]
    ):
        shares = (difference(before, after) > 20).mean(axis=axis)
        places, edges = 1 + np.flatnonzero(shares > 0.6), 1 + np.flatnonzero(shares > 0.3)
        if np.count_nonzero(np.diff(places) > 4) >= 5:
            places = places[:0]
        if len(edges):
            margins = np.split(background, edges[[0, -1]], axis=1 - axis)[::2]
            places = np.union1d(places, edges[[0, -1]][[is_flat(margin, 0.7) for margin in margins]])
        found.append(places)
    return found
