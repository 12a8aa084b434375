"""The planner's target and mask through a real autoencoder, on clips that it changes.

    python benchmarks/target_vae.py FOLDER [--vae ID] [--clips N] [--side PIXELS]

For the frame of each clip in which the plan moves a ball most, it encodes the frame and its
target, blends the latents through guidance's mask, and decodes. It reports
- the mask's area over that of the planned balls with the same margin;
- how far each moved ball of the decoded blend is from the plan, in radii, by matching the ball's pixels over the frame;
- the ghost: where the ball was and is no more, the share of its contrast with the target that the blend still shows.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from diffusers import AutoencoderKL
from real_footage import read_manifest

from physcorr import InputError
from physcorr.eval.statistics import mean_interval
from physcorr.guidance.aiming import latent_mask
from physcorr.models import Adapter, to_frames, to_video
from physcorr.report import format_table
from planning import plan_of

LEAST_MOVE = 1.0  # radii: a clip that the plan changes by less leaves no room for a ghost


class Pictures(Adapter):
    def encode(self, video):
        return self.pipe.encode(video[:, :, 0]).latent_dist.mode()[:, :, None]

    def decode(self, latents):
        return self.pipe.decode(latents[:, :, 0]).sample[:, :, None]


def discs(centers, radii, shape):
    pixels = np.stack(np.meshgrid(np.arange(shape[1]), np.arange(shape[0])), axis=-1) + 0.5
    return (np.linalg.norm(pixels[:, :, None] - centers, axis=-1) < radii).any(axis=-1)


def displacement(blend, target, center, radius):
    """In radii, from a planned place to where the target's ball there best matches the blend, within two radii."""
    pad, half = int(4 * radius) + 4, int(1.2 * radius) + 1
    blend, target = (cv2.copyMakeBorder(each, *[pad] * 4, cv2.BORDER_REPLICATE) for each in (blend, target))
    (x, y), reach = center.astype(int) + pad, int(2 * radius)
    ball = target[y - half : y + half, x - half : x + half]
    around = blend[y - half - reach : y + half + reach, x - half - reach : x + half + reach]
    return np.hypot(*np.subtract(cv2.minMaxLoc(cv2.matchTemplate(around, ball, cv2.TM_SQDIFF))[2], reach)) / radius


@torch.no_grad()
def measure(adapter, planned, t, source, target, mask, side):
    zoom = side / max(mask.shape)
    size = tuple(8 * round(zoom * length / 8) for length in mask.shape[::-1])
    scale, made = np.divide(size, mask.shape[::-1]), planned.compositor
    source, target = (cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in (source, target))
    old, new, radii = made.old[t] * scale, made.new[t] * scale, made.radii[t] * scale.mean()
    before, after = (adapter.encode(to_video(each[None])) for each in (source, target))
    cells = latent_mask(adapter, mask[None], before)
    blend = to_frames(adapter.decode(torch.where(cells, after, before)))[0, 0]
    own = latent_mask(adapter, discs(new, radii, source.shape)[None], before)
    vacated = discs(old, radii, source.shape) & ~discs(new, radii + 2, source.shape)
    contrast, left = (each[vacated] - target[vacated].astype(float) for each in (source, blend))
    inside = ((new > 0) & (new < size)).all(axis=1) & made.moved[t]
    return {
        "mask": float(cells.float().mean()),
        "over the balls'": float(cells.sum() / own.sum()),
        "off the plan": max(displacement(blend, target, new[n], radii[n]) for n in np.flatnonzero(inside)),
        "ghost": float((left * contrast).sum() / np.square(contrast).sum()),
    }, np.hstack([source, target, blend])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--vae", default="stabilityai/sd-vae-ft-mse")
    parser.add_argument("--clips", type=int, default=8, help="the first so many broken clips, by name, that qualify")
    parser.add_argument("--side", type=int, default=320, help="the longer side at which frames are encoded")
    parser.add_argument("--sheets", type=Path, metavar="DIR", help="write each frame, its target and the blend")
    args, rows = parser.parse_args(), []
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    adapter = Pictures(AutoencoderKL.from_pretrained(args.vae).eval())
    for clip in (clip for clip in read_manifest(args.folder) if clip["lawful"] is False):
        try:
            planned = plan_of(args.folder, clip)
        except InputError:
            continue
        made = planned.compositor
        inside = ((made.new > 0) & (made.new < planned.clip.size)).all(axis=2)
        moves = np.nan_to_num(np.linalg.norm(made.new - made.old, axis=2) / made.radii * inside).max(axis=1)
        if moves.max() < LEAST_MOVE:
            continue
        for t, (source, (target, mask)) in enumerate(zip(planned.clip.frames(), planned.frames(), strict=True)):
            if t == moves.argmax():
                row, sheet = measure(adapter, planned, t, source, target, mask, args.side)
                rows.append({"clip": clip["file"], "frame": t} | row)
                print(rows[-1], flush=True)
                if args.sheets:
                    args.sheets.mkdir(parents=True, exist_ok=True)
                    cv2.imwrite(str(args.sheets / f"{Path(clip['file']).stem}-{t}.png"), sheet[..., ::-1])
        if len(rows) == args.clips:
            break
    print(format_table(rows))
    for key in list(rows[0])[2:]:
        found = mean_interval(values := [row[key] for row in rows])
        print(f"{key}: mean {found.mean:.3f} ({found.low:.3f} to {found.high:.3f}), at most {max(values):.3f}")


if __name__ == "__main__":
    main()
