"""Every command and Python entry point, on a small input and one ten times larger, beside a baseline from the same run.

    python benchmarks/commands.py [NAME ...]

Each runs in a process of its own. A command's time is the whole process; a Python call's is the call alone, once warm.
Memory is the peak of the largest process.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from physcorr.report import format_table

SEED = 10_000
SCALES = (1, 10)
# {n} is the scale, and {ten} ten times that. Later commands read what earlier ones wrote.
COMMANDS = {
    "--help": ("python", "--help"),
    "simulate": ("decode", f"simulate --cases {{ten}} --seed {SEED} --out clips{{n}}"),
    "score": ("decode", "score clips{n} --ignore-npz"),
    "score --report": ("decode", "score clips{n} --report page{n}"),
    "scene": ("decode", "scene long{n}/clip.mp4 --out scene{n}.toml"),
    "reward score": ("decode", "reward score clips{n} --no-subject --cache cache{n}"),
    "guide": ("sample", f"guide --cases {{n}} --seed {SEED} --out guide{{n}}"),
    "guide --cap": ("sample", f"guide --cap {{n}} --seed {SEED} --out capped{{n}}"),
    "sweep": ("sample", f"sweep --set method=trajectory first_case={SEED} --cases {{n}} --out sweep{{n}}"),
    "report": ("decode", "report sweep{n}"),
    "train": ("sample", "train --steps {ten} --out model{n}"),
    "dpo pairs": ("sample", "dpo pairs --cases {n} --samples 4 --out pairs{n}"),
    "dpo train": ("sample", "dpo train pairs10 --train-steps {ten} --validation-cases 1 --validations 1 --out lora{n}"),
    "dpo evaluate": ("sample", "dpo evaluate --cases {n} --out evaluation{n}"),
}
CLIP = "from physcorr import *; import av; clip = 'long{n}/clip.mp4'"
PIPE = (
    "from physcorr import *; import numpy; from physcorr.video import open_clip; pipe = BilliardsPipeline.pretrained();"
    "clip = open_clip('long1/clip.mp4').read(); batch = numpy.stack([clip[:5]] * {n})"
)
DECODE = "[frame.to_ndarray(format='rgb24') for frame in av.open(clip).decode(video=0)]"
CALLS = {
    "score()": (CLIP, DECODE, "score(clip)"),
    "rollout()": (
        CLIP,
        DECODE,
        "sim = Simulation.from_video(clip, scene='billiards'); Difference.from_simulations(sim, rollout(sim, 5))",
    ),
    "TrajectoryGuidance": (PIPE, "pipe(batch)", "with attach(pipe, TrajectoryGuidance(clip[:5])): pipe(batch)"),
    "SmallestErrorGuidance": (
        PIPE,
        "pipe(batch)",
        "with attach(pipe, SmallestErrorGuidance(clip[:5], cap=1)): pipe(batch)",
    ),
    "LargestErrorGuidance": (
        PIPE,
        "pipe(batch)",
        "with attach(pipe, LargestErrorGuidance(clip[:5], cap=1)): pipe(batch)",
    ),
    "OracleGuidance": (PIPE, "pipe(batch)", "with attach(pipe, OracleGuidance(clip)): pipe(batch)"),
}
BASELINES = {
    "python": "pass",
    "decode": f"import av, glob\nfor clip in glob.glob('clips{{n}}/*.mp4'): {DECODE}",
    "sample": PIPE + "; pipe(batch)",
}


def run(*arguments):
    """Seconds, peak MB and the output of one Python process."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        child = subprocess.Popen([sys.executable, *arguments], stdout=output, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        output.seek(0), errors.seek(0)
        if status:
            raise SystemExit(f"{shlex.join(arguments)} failed:\n{errors.read()[-2000:]}")
        return seconds, usage.ru_maxrss / 1024, output.read()


def physcorr(line):
    return run("-m", "physcorr.cli", *line.split())[:2]


def time_call(name, scale):
    """Seconds and peak MB of the call, and the seconds of its baseline."""
    setup, baseline, call = CALLS[name]
    timed = [f"print(timeit.timeit({each!r}, number=1, globals=globals()))" for each in (baseline, call)]
    script = "\n".join(["import timeit", setup.format(n=1), call, setup.format(n=scale), *timed])
    _, megabytes, output = run("-c", script)
    against, seconds = map(float, output.split())
    return seconds, megabytes, against


def main():
    chosen = sys.argv[1:] or [*COMMANDS, *CALLS]
    rows, baselines = [], {}
    for scale in SCALES:
        physcorr(f"simulate --frames {49 * scale} --seed {SEED} --out long{scale}")
        next(Path(f"long{scale}").glob("*.mp4")).rename(f"long{scale}/clip.mp4")
    physcorr("score long1/clip.mp4")  # compiles
    for name in chosen:
        row = {"": name}
        for scale in SCALES:
            if name in CALLS:
                seconds, megabytes, against = time_call(name, scale)
                kind = "decode" if CALLS[name][0] == CLIP else "sample"
            else:
                kind, line = COMMANDS[name]
                seconds, megabytes = physcorr(line.format(n=scale, ten=10 * scale))
                if (kind, scale) not in baselines:
                    baselines[kind, scale] = run("-c", BASELINES[kind].format(n=scale))[:2]
                against = baselines[kind, scale][0]
            row |= {"baseline": kind, f"{scale}x s": f"{seconds:.2f}", f"{scale}x ratio": f"{seconds / against:.1f}"}
            row[f"{scale}x MB"] = round(megabytes)
        rows.append(row)
        print(row, file=sys.stderr)
    print(format_table(rows))
    for (kind, scale), (seconds, megabytes) in baselines.items():
        print(f"baseline process '{kind}', {scale}x: {seconds:.2f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main()
