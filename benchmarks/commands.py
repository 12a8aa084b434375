"""Every command and Python entry point, on a small input and one ten times larger, beside a baseline from the same run.

    python benchmarks/commands.py [NAME ...]

Each runs in a process of its own, and so does its baseline. A command's time is the whole process; a Python call's is
the call alone, once warm. Memory is the peak of the largest process. `reward fit` and `reward distill` download DINOv2
and SmolVLM2-256M.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

from physcorr.report import format_table, write_csv

SEED = 10_000
SCALES = (1, 10)
JUDGE = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
# {n} is the scale, and {ten} ten times that.
DECODE = "[frame.to_ndarray(format='rgb24') for frame in av.open(clip).decode(video=0)]"
EACH_CLIP = "import av, glob\nfor clip in glob.glob('clips{n}/*.mp4'):\n    "
ENCODE = (
    "out = av.open('copy.mp4', 'w'); stream = out.add_stream('libx264', 15, dict(crf='18'), width=128, height=128)\n"
    "    for frame in av.open(clip).decode(video=0): frame.pict_type = 0; out.mux(stream.encode(frame))\n"
    "    out.mux(stream.encode()); out.close()"
)
LONG_CLIP = "import av; clip = 'long{n}/clip.mp4'"
PIPE = (
    "import av, numpy; from physcorr import BilliardsPipeline; pipe = BilliardsPipeline.pretrained();"
    f"clip = 'long1/clip.mp4'; frames = numpy.stack({DECODE}); batch = numpy.stack([frames[:5]] * {{n}})"
)
PRETRAINED = (
    "import torch, transformers; torch.set_grad_enabled(False); load = transformers.AutoModel.from_pretrained\n"
)
PROCESSES = {
    "python": "pass",
    "decode": EACH_CLIP + DECODE,
    "decode one": f"{LONG_CLIP}; {DECODE}",
    "encode": EACH_CLIP + ENCODE,
    "sample": PIPE + "; pipe(batch)",
    "DINOv2": PRETRAINED
    + "net = load('facebook/dinov2-small')\nfor _ in range({ten}): net(torch.rand(2, 3, 224, 224))",
    "load": PRETRAINED + f"teacher, student = load('{JUDGE}'), load('{JUDGE}')",
}
# `report` reads what `sweep` wrote, and `dpo train` what `dpo pairs` did.
COMMANDS = {
    "--help": ("python", "--help"),
    "simulate": ("encode", f"simulate --cases {{ten}} --seed {SEED} --out simulated{{n}}"),
    "score": ("decode", "score clips{n} --ignore-npz"),
    "score --report": ("decode", "score clips{n} --report page{n}"),
    "scene": ("decode one", "scene long{n}/clip.mp4 --out scene{n}.toml"),
    "guide": ("sample", f"guide --cases {{n}} --seed {SEED} --out guide{{n}}"),
    "guide --cap": ("sample", f"guide --cap {{n}} --seed {SEED} --out capped{{n}}"),
    "sweep": ("sample", f"sweep --set method=trajectory first_case={SEED} --cases {{n}} --out sweep{{n}}"),
    "report": ("decode", "report sweep{n}"),
    "train": ("sample", "train --steps {ten} --out model{n}"),
    "reward score": ("decode", "reward score clips{n} --no-subject --cache cache{n}"),
    "reward fit": ("DINOv2", "reward fit clips{n}/ratings.csv --subject-pairs 1 --cache fitted{n}"),
    "reward distill": (
        "load",
        f"reward distill clips1 --teacher {JUDGE} --student {JUDGE} --judge-frames 2 --judge-pixels 64"
        " --steps {ten} --batch 1 --out judge{n}",
    ),
    "dpo pairs": ("sample", "dpo pairs --cases {n} --samples 4 --out pairs{n}"),
    "dpo train": ("sample", "dpo train pairs10 --train-steps {ten} --validation-cases 1 --validations 1 --out lora{n}"),
    "dpo evaluate": ("sample", "dpo evaluate --cases {n} --out evaluation{n}"),
}
WARM = {"decode one": (LONG_CLIP, DECODE), "sample": (PIPE, "pipe(batch)")}
TRACKED = "sim = physcorr.Simulation.from_video(clip, scene='billiards')"
GUIDED = "with physcorr.attach(pipe, physcorr.{}): pipe(batch)".format
CALLS = {
    "score()": ("decode one", "physcorr.score(clip)"),
    "Simulation.from_video()": ("decode one", TRACKED),
    "rollout(), Difference": (
        "decode one",
        TRACKED + "; physcorr.Difference.from_simulations(sim, physcorr.rollout(sim, 5))",
    ),
    "TrajectoryGuidance": ("sample", GUIDED("TrajectoryGuidance(frames[:5])")),
    "SmallestErrorGuidance": ("sample", GUIDED("SmallestErrorGuidance(frames[:5], cap=1)")),
    "LargestErrorGuidance": ("sample", GUIDED("LargestErrorGuidance(frames[:5], cap=1)")),
    "OracleGuidance": ("sample", GUIDED("OracleGuidance(frames)")),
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


@cache
def process(kind, scale):
    return run("-c", PROCESSES[kind].format(n=scale, ten=10 * scale))[:2]


@cache
def warm(kind, call, scale):
    """Seconds and peak MB of a call: the best of as many as fit in two seconds, after one on the small input."""
    setup = WARM[kind][0]
    once = f"timeit.timeit({call!r}, number=1, globals=globals())"
    timed = f"times = []\nwhile sum(times) < 2: times.append({once})\nprint(min(times))"
    lines = ["import physcorr, timeit", setup.format(n=1), call, setup.format(n=scale), timed]
    _, megabytes, output = run("-c", "\n".join(lines))
    return float(output), megabytes


def measure(name, scale):
    """The kind of baseline; then seconds and peak MB, of this and of its baseline."""
    if name in CALLS:
        kind, call = CALLS[name]
        return kind, warm(kind, call, scale), warm(kind, WARM[kind][1], scale)
    kind, line = COMMANDS[name]
    return kind, physcorr(line.format(n=scale, ten=10 * scale)), process(kind, scale)


def write_inputs():
    for scale in SCALES:
        physcorr(f"simulate --frames {49 * scale} --seed {SEED} --out long{scale}")
        next(Path(f"long{scale}").glob("*.mp4")).rename(f"long{scale}/clip.mp4")
        physcorr(f"simulate --cases {10 * scale} --seed {SEED} --out clips{scale}")
        ratings = ({"video": f"seed-{SEED + clip}.mp4", "rating": clip % 2} for clip in range(10 * scale))
        write_csv(Path(f"clips{scale}/ratings.csv"), ratings)
    physcorr("score long1/clip.mp4")  # compiles


def main():
    write_inputs()
    rows = []
    for name in sys.argv[1:] or [*COMMANDS, *CALLS]:
        row = {"": name}
        for scale in SCALES:
            row["baseline"], (seconds, megabytes), (base_seconds, base_megabytes) = measure(name, scale)
            row[f"{scale}x seconds"] = f"{seconds:.3g}"
            row[f"{scale}x ratio"] = f"{seconds / base_seconds:.1f}"
            row[f"{scale}x MB (baseline's)"] = f"{megabytes:.0f} ({base_megabytes:.0f})"
        rows.append(row)
        print(row, file=sys.stderr)
    print(format_table(rows))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main()
