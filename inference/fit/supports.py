"""Where walls and surfaces may be: the lines along which balls bounce or roll, and the lines in the background."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from ..gaps import neighbour_gaps
from .worlds import Problem, lengths

INWARD = np.array([[1.0, 0], [0, 1], [-1, 0], [0, -1]])  # each wall's normal
NEAR = 0.3  # radii: a ball or a line this near a support lies on it
_KINK = 12.0  # standard deviations of a centre: five of a second difference
_LAG = 3  # frames over which a path must be straight to count as rolling
_PARALLEL = 0.9  # cosine: spin turns a real bounce by up to 25 degrees
SKEW = 0.08  # radians by which a contact's tangent may miss a distant one
_MOST_LINES, _MOST_CONTACTS = 8, 300
_CONTRAST = 12.0  # levels of a colour channel, in the mean along a line
_LINE_SLACK = 2.0  # pixels: compression and blur shift a line


class Line(NamedTuple):
    """Contacts that may share a support."""

    points: np.ndarray  # (n, 2) where the balls' rims touch
    normal: np.ndarray  # (2,) toward the balls
    witnesses: int  # how many of them were moving


class Supports:
    """What one clip shows of its supports."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.size = problem, np.array(problem.scene.look.size, float)
        self.slack = NEAR * problem.radius + _LINE_SLACK

    def contacts(self, gravity: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Points (n, 2) at which something other than a ball pushes one; their normals; and whether it moved."""
        observed, radii = self.problem.observed, self.problem.radii
        x, dt, noise = self.problem.centers, observed.durations[:, None, None], observed.noise
        gaps, partners = neighbour_gaps(x, radii)
        alone = gaps > (observed.speeds + np.take_along_axis(observed.speeds, partners, axis=1)) / 2
        v, pushes = np.diff(x, axis=0) / dt[1:], np.zeros_like(x)
        pushes[1:-1] = np.nan_to_num(np.diff(v, axis=0) - (0, gravity) * (dt[1:-1] + dt[2:]) / 2)
        sizes = lengths(pushes)
        # A bounce between two frames is shared by their second differences, in the ratio of its distances from them.
        peaks = (sizes[1:-1] >= sizes[:-2]) & (sizes[1:-1] > sizes[2:]) & alone[1:-1]
        t, n = np.nonzero(peaks & (sizes[1:-1] > _KINK * noise + 0.1 * observed.speeds[1:-1]))
        t, later = t + 1, sizes[t + 2, n] > sizes[t, n]
        other = np.where(later, t + 1, t - 1)
        normals, share = pushes[t, n] + pushes[other, n], sizes[other, n] / (sizes[other, n] + sizes[t, n])
        normals /= lengths(normals)[:, None].clip(1e-9)
        clean = np.where(later[:, None], v[t - 1, n], -v[t, n]) * dt[t, 0]  # the step on the side without the bounce
        bounced = (v[t - 1 - (~later & (t > 1)), n] * normals).sum(axis=1) < -_KINK * noise / 4
        found = [((x[t, n] + share[:, None] * clean)[bounced], normals[bounced], n[bounced])]
        if gravity > 0:
            chords, bends = x[2 * _LAG :] - x[: -2 * _LAG], x[2 * _LAG :] - 2 * x[_LAG:-_LAG] + x[: -2 * _LAG]
            ups = chords[..., ::-1] * (1, -1) * np.sign(chords[..., :1]) / lengths(chords)[..., None].clip(1e-9)
            straight = np.abs((bends * ups).sum(axis=2)) < -0.2 * gravity * _LAG**2 * ups[..., 1]
            t, n = np.nonzero(straight & (ups[..., 1] < -0.5) & (lengths(chords) > 2 * _KINK * noise))
            found.append((x[t + _LAG, n], ups[t, n], n))
        moved = sum(len(balls) for *_, balls in found)
        if gravity > 0:
            t, n = np.nonzero(np.diff(observed.still.astype(int), axis=0, prepend=0) > 0)
            found.append((x[t, n], np.tile(INWARD[3], (len(t), 1)), n))
        places, normals, balls = (np.concatenate(each) for each in zip(*found, strict=True))
        return places - radii[balls, None] * normals, normals, np.arange(len(balls)) < moved

    def lines(self, gravity: float) -> Iterator[Line]:
        """Groups of contacts, the largest first."""
        points, normals, moved = self.contacts(gravity)
        every = 1 + len(points) // _MOST_CONTACTS
        points, normals, moved = points[::every], normals[::every], moved[::every]
        apart = points - points[:, None]
        offsets = np.abs((apart * normals).sum(axis=2))
        offsets = np.maximum(offsets, offsets.T)  # each must lie on the other's tangent
        agree = (normals @ normals.T > _PARALLEL) & (offsets < self.slack + SKEW * lengths(apart))
        for _ in range(_MOST_LINES):
            if not agree.any():
                return
            group = agree[agree.sum(axis=1).argmax()].copy()
            agree[group], agree[:, group] = False, False
            normal = np.median(normals[group], axis=0)
            yield Line(points[group], normal / max(np.hypot(*normal), 1e-9), int(moved[group].sum()))

    def share_beyond(self, side: int, place: float) -> float:
        """Of the moving balls' centres."""
        observed = self.problem.observed
        beyond = INWARD[side, side % 2] * (observed.centers[..., side % 2] - place) < 0
        return np.count_nonzero(beyond & ~observed.still) / max(self.problem.sightings, 1)

    def assumed_walls(self) -> np.ndarray:
        """(4,) the picture's frame, or else its border; open on each side that a ball crosses."""
        tracks, radius, places = self.problem.tracks, self.problem.radius, np.zeros(4)
        # Where a ball would be in the frame after a sighting, or in the one before, if it is not seen there.
        unseen = np.concatenate([(2 * x[1:-1] - x[:-2])[np.isnan(x[2:, :, 0])] for x in (tracks, tracks[::-1])])
        for side in range(4):
            axis, inward = side % 2, INWARD[side, side % 2]
            border = self.size[axis] * (side > 1)
            room = np.fmin.reduce(inward * (tracks[..., axis] - border) - self.problem.radii, axis=None, initial=np.inf)
            insets = inward * (self._edges[axis] - border)
            inset = insets.min(initial=np.inf)
            if not (inset < min(room + NEAR * radius, self.size[axis] / 5) and self._is_margin(side, int(inset))):
                inset = 0.0
            crossed = room < -min(self.slack, 0.8 * radius) or (inward * (unseen[:, axis] - border) < 0).any()
            places[side] = border + inward * (-np.inf if crossed else min(inset, room))
        return places

    def _is_margin(self, side: int, inset: int) -> bool:
        """Whether the picture is plain from a border up to an edge, and differs from that beyond it."""
        turned = np.rot90(self.problem.scene.look.background, side - 1)
        turned = turned[:, :: 1 + turned.shape[1] // 64]
        if not 2 < inset < len(turned) - 1:
            return False
        margin = turned[: inset - 1]
        color = np.median(margin, axis=(0, 1))
        plain, beyond = (np.abs(part - color).max(axis=-1) < _CONTRAST for part in (margin, turned[inset + 1]))
        return bool(plain.mean() > 0.9 and beyond.mean() < 0.3)

    def shows_wall(self, side: int, place: float) -> bool:
        """Whether the background has a line there. The picture's border is one."""
        lines = np.array([0, self.size[side % 2], *self._edges[side % 2]])
        return bool(np.abs(lines - place).min() < self.slack)

    def shows(self, ends: np.ndarray) -> bool:
        """Whether the background has a line along a segment (2, 2)."""
        length, reach = np.hypot(*(ends[1] - ends[0])), int(self.slack) + 2
        along = (ends[1] - ends[0]) / length
        across = along[::-1] * (-1, 1)
        warp = np.column_stack([along * length / 64, across, ends[0] - reach * across - 0.5])
        flags, picture = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, self.problem.scene.look.background
        strip = cv2.warpAffine(picture, warp, (64, 2 * reach + 1), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return len(_edges_across(strip, 1)) > 0

    def segment(self, line: Line) -> np.ndarray:
        """(2, 2) the ends of the contacts' line. It goes on to the picture's border, if no ball passes through."""
        middle, along = line.points.mean(axis=0), line.normal[::-1] * (-1, 1)
        if np.ptp(line.points @ along) > 2 * self.problem.radius:
            along = cv2.fitLine(line.points.astype(np.float32), cv2.DIST_HUBER, 0, 0.01, 0.01)[:2, 0].astype(float)
        x, spans = self.problem.tracks - middle, (line.points - middle) @ along
        heights, places = x @ (along[::-1] * (-1, 1)), x @ along
        through = np.abs(heights) < self.problem.radii - min(self.slack, self.problem.radius / 2)
        through[1:] |= heights[1:] * heights[:-1] < 0
        with np.errstate(divide="ignore", invalid="ignore"):
            borders = np.sort(np.array([-middle, self.size - middle]) / along, axis=0)
        first = spans.min() - self.slack if (places[through] < 0).any() else min(np.nanmax(borders[0]), spans.min() - 1)
        last = spans.max() + self.slack if (places[through] > 0).any() else max(np.nanmin(borders[1]), spans.max() + 1)
        return middle + np.outer([first, last], along)

    @cached_property
    def _edges(self) -> list[np.ndarray]:
        """The x of each long vertical edge in the background, and the y of each horizontal one."""
        return [_edges_across(self.problem.scene.look.background, axis) for axis in range(2)]


def _edges_across(picture: np.ndarray, axis: int) -> np.ndarray:
    """Where the mean colour of the columns (axis 0) or rows (1) changes most. Texture averages out."""
    means = cv2.reduce(picture, axis, cv2.REDUCE_AVG, dtype=cv2.CV_32F).reshape(-1, 3)
    steps = np.pad(np.abs(np.diff(means, axis=0)).max(axis=1), 1)
    peaks = (steps[1:-1] > steps[:-2]) & (steps[1:-1] >= steps[2:])
    return 1.0 + np.flatnonzero(peaks & (steps[1:-1] + np.maximum(steps[:-2], steps[2:]) > _CONTRAST))
