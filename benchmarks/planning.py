"""`physcorr plan` on a folder of labelled clips: does it spare the lawful ones, and mend the broken ones?

    python benchmarks/planning.py FOLDER [--only TEXT ...] [--sheets DIR]

The folder's manifest.json is that of `real_footage.py`, whose clips also have `lawful` and a `view`. A lawful side or
top view passes if the plan stays within half a radius of every tracked ball and every mark. A broken clip passes if
its saved target, tracked afresh with no scene, is judged lawful, and its lowest ball rests within 0.25 radii of where
the clip's does. `--sheets` writes a picture of each clip over its target, with the mask outlined.
"""

import argparse
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from real_footage import read_manifest
from scorer_scenes import share

from physcorr import InputError, PlanDeclined, Simulation, plan, score
from physcorr.video import write_video

NEAR, FLOOR = 0.5, 0.25  # radii
COLUMNS, TILE = 8, 240


def plan_of(folder, clip):
    frames = clip.get("frames") and (clip["frames"][0], clip["frames"][1] + 1)
    return plan(folder / clip["file"], crop=clip.get("crop"), frames=frames)


def worst_miss(planned, clip):
    """In radii: from every sighting, and from the marks, which owe nothing to our tracker."""
    sim = planned.sim
    misses = np.linalg.norm(planned.centers - sim.tracks.pictured(sim.tracks.centers), axis=2) / sim.scene.look.radii
    worst = np.nanmax(misses)
    if "squeezed" not in (clip.get("note") or ""):  # such marks count other pixels
        for frame, x, y, radius in clip.get("marks") or []:
            if 0 <= frame - sim.first_frame < len(sim):
                apart = np.linalg.norm(planned.centers[frame - sim.first_frame] - (x, y), axis=1) / radius
                worst = max(worst, np.nanmin(np.append(apart, np.inf)))
    return float(worst)


def lowest(sim):
    """The y, in pixels, of the lowest underside of a ball in sight."""
    return np.nanmax(sim.tracks.centers[..., 1] + sim.scene.look.radii)


def judge_target(planned, clip, sheet, scratch):
    shown, tiles = set(np.linspace(0, len(planned.sim) - 1, COLUMNS + 1)[1:].round().tolist()), []

    def frames():
        for t, (source, (frame, mask)) in enumerate(zip(planned.clip.frames(), planned.frames(), strict=True)):
            if t in shown:
                outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
                marked = cv2.drawContours(source.copy(), outlines, -1, (0, 255, 0), 1 + max(mask.shape) // 500)
                zoom = TILE / max(mask.shape)
                tiles.append(cv2.resize(np.vstack([marked, frame]), None, None, zoom, zoom, cv2.INTER_AREA))
            yield frame

    write_video(scratch / "target.mp4", frames(), planned.sim.scene.fps, quick=True)
    if sheet:
        cv2.imwrite(str(sheet), np.hstack(tiles)[..., ::-1])
    try:
        target = Simulation.from_video(scratch / "target.mp4")
        judged = score(target)
    except InputError as error:
        return False, f"the target has no score: {error}"
    laws, sunk = planned.plan.scene.laws, 0.0
    if laws.gravity[1] > 0 and np.isfinite(laws.walls[3]) and clip["view"] != "top":
        # A bounce falls between frames, so the plan's own floor stands for the target's, unless a ball sinks below it.
        floor = max(lowest(target), laws.walls[3] * planned.sim.scene.pixels_per_unit)
        sunk = (floor - lowest(planned.sim)) / np.median(planned.sim.scene.look.radii)
    return judged.verdict == "lawful" and abs(sunk) < FLOOR, f"floor {sunk:+.2f}; {judged.verdict}: {judged.reason}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], help="the clips whose names hold one of these")
    parser.add_argument("--kind", choices=("lawful", "broken"), help="only the clips with this label")
    parser.add_argument("--sheets", type=Path, metavar="DIR")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    if args.sheets:
        args.sheets.mkdir(parents=True, exist_ok=True)
    rows = {"lawful": [], "broken": []}
    for clip in read_manifest(args.folder):
        kind = {True: "lawful", False: "broken"}.get(clip["lawful"])
        skipped = kind is None or (kind == "lawful" and clip["view"] not in ("side", "top"))
        if skipped or args.kind not in (None, kind) or not any(text in clip["file"] for text in args.only):
            continue
        started = time.process_time()
        try:
            planned = plan_of(args.folder, clip)
        except InputError as error:
            status, passed, note = "declined" if isinstance(error, PlanDeclined) else "refused", False, str(error)
        else:
            status = "planned" if planned.plan.changes else "unchanged"
            if kind == "lawful":
                passed, note = (miss := worst_miss(planned, clip)) < NEAR, f"at most {miss:.2f} radii"
            else:
                sheet = args.sheets and args.sheets / f"{Path(clip['file']).stem}.jpg"
                with tempfile.TemporaryDirectory() as scratch:
                    passed, note = judge_target(planned, clip, sheet, Path(scratch))
        rows[kind].append((status, passed))
        print(
            f"| {clip['file']} | {kind} | {status} | {passed} | {time.process_time() - started:.1f} s | {note} |",
            flush=True,
        )
    for kind, results in rows.items():
        if results:
            print(f"\n{kind}: {share([passed for _, passed in results])} pass")
            for status in sorted({status for status, _ in results}):
                own = [passed for each, passed in results if each == status]
                print(f"  {status}: {len(own)}, of which {sum(own)} pass")


if __name__ == "__main__":
    main()
