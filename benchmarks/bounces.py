"""A check of clips of the drop world that shares no code with physcorr: vivid balls by hue, and the ground by its edge.

Lengths are pixels, with y down.
"""

from itertools import pairwise

import cv2
import numpy as np
from scipy import ndimage
from scipy.stats import siegelslopes

VIVID = 0.55  # saturation: the balls have at least 0.75, and the background under 0.5
GAP, RISE = 0.25, 0.1  # radii: of a bounce from the ground, and of an apex over the one before
CLEAR = 1.25  # sums of radii: a ball that comes nearer to another may have been hit by it
AWAY = 2.5  # radii


def vivid(frames):
    high, low = frames.max(axis=-1).astype(float), frames.min(axis=-1)
    return (high - low > VIVID * high) & (high - low > 45)


def find_balls(frames):
    """Centres (T, N, 2), NaN where a ball is not whole, and radii (N,)."""
    hues = np.array([cv2.cvtColor(frame, cv2.COLOR_RGB2HSV_FULL)[..., 0] for frame in frames]).astype(int)
    left, tracks, radii = vivid(frames), [], []
    while left.sum() > 30 * len(frames) and len(tracks) < 3:
        own = left & (np.abs((hues - np.bincount(hues[left]).argmax() + 128) % 256 - 128) < 22)
        left &= ~own
        blobs = [ndimage.binary_fill_holes(ndimage.binary_opening(each)) for each in own]
        areas = np.array([blob.sum() for blob in blobs])
        if (usual := np.quantile(areas, 0.7)) > 50:
            whole = np.abs(areas / usual - 1) < 0.25
            places = [
                np.argwhere(blob).mean(axis=0)[::-1] if ok else (np.nan,) * 2
                for blob, ok in zip(blobs, whole, strict=True)
            ]
            tracks.append(np.add(places, 0.5))
            radii.append(np.sqrt(usual / np.pi))
    return np.stack(tracks, axis=1) if tracks else np.empty((len(frames), 0, 2)), np.array(radii)


def find_ground(frames):
    """(W,) its y in each column: the upper envelope of a level line and a sloping one, fitted to the sharpest edges."""
    hidden = np.broadcast_to(ndimage.binary_dilation(vivid(frames), np.ones((1, 5, 5)))[..., None], frames.shape)
    picture = np.ma.median(np.ma.array(frames, float, mask=hidden), axis=0).filled(np.nan)
    steps = np.nan_to_num(np.abs(picture[2:] - picture[:-2]).sum(axis=2))
    near = np.abs(np.arange(len(steps))[:, None] - steps.argmax(axis=0)) <= 1
    edges = 1.5 + (near * steps * np.arange(len(steps))[:, None]).sum(axis=0) / (near * steps + 1e-9).sum(axis=0)
    xs, floor = np.arange(len(edges)) + 0.5, np.quantile(edges, 0.8)
    if (raised := edges < floor - 2).sum() < 15:
        return np.full(len(edges), np.median(edges))
    slope, start = siegelslopes(edges[raised], xs[raised])
    return np.minimum(floor, start + slope * xs)


def check(frames):
    """The worst gap of a bounce from the ground, the worst rise of an apex, both in radii, and the bounces counted."""
    (centers, radii), ground = find_balls(frames), find_ground(frames)
    outline = np.column_stack([np.arange(len(ground)) + 0.5, ground])
    gaps, rises = [], []
    for ball, radius in enumerate(radii):
        path, apart = centers[:, ball], np.linalg.norm(centers - centers[:, ball, None], axis=2)
        met = (apart < CLEAR * (radius + radii)).sum(axis=1) > 1
        met |= np.isnan(apart).any(axis=1)  # by a ball that is partly out of the picture
        ys, apexes = path[:, 1], []
        for t in range(3, len(path) - 3):
            around = slice(t - 3, t + 4)
            if np.isnan(ys[around]).any() or met[around].any() or ys[t] < ys[around].max() or np.ptp(ys[around]) < 2:
                continue
            # The parabolas before and after meet at the bounce, which falls between frames.
            times, fine = np.arange(-3, 4), np.linspace(-1, 1, 41)
            before, after = (np.polyval(np.polyfit(times[k], ys[around][k], 2), fine) for k in (np.s_[:3], np.s_[4:]))
            sharp = min(ys[t] - ys[t - 3], ys[t] - ys[t + 3]) > radius / 2
            deepest = max(np.minimum(before, after).max(), ys[t]) if sharp else ys[t]
            gaps.append(np.linalg.norm(outline - (path[t, 0], deepest), axis=1).min() / radius - 1)
        for t in range(len(path) - 1):
            if ys[t] <= ys[max(t - 2, 0) : t + 3].min() and t > 0:
                apexes.append(t)
        for first, second in pairwise(apexes):
            under = ground[np.nan_to_num(path[first : second + 1, 0]).astype(int).clip(0, len(ground) - 1)]
            if not met[first : second + 1].any() and under.min() > ground.max() - 0.5:  # a ramp turns speed into height
                rises.append((ys[first] - ys[second]) / radius)
    return {"gap": max(np.abs(gaps), default=0.0), "rise": max(rises, default=0.0), "bounces": len(gaps)}


def psnr_away(frames, control):
    """In dB, over the pixels that are far from every ball of both clips."""
    away = np.array([ndimage.distance_transform_edt(~each) for each in vivid(frames) | vivid(control)]) > (AWAY - 1) * 9
    return 10 * np.log10(255**2 / max(np.square(frames - control.astype(float))[away].mean(), 0.01))
