"""Whole `physcorr score` processes: the first run from a read-only install, a warm one, and long clips.

python benchmarks/scorer_process.py
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import physcorr
from physcorr.sim import billiards, billiards_path, draw
from physcorr.video import write_video


def read_only_install(folder):
    """A copy of the package in which nothing can be cached, even by root: each `__pycache__` is a file."""
    skipped = shutil.ignore_patterns(".*", "__pycache__", "tests", "docs", "build", "*.safetensors")
    package = shutil.copytree(Path(physcorr.__file__).parent, folder / "physcorr", ignore=skipped)
    for module in package.rglob("__init__.py"):
        (module.parent / "__pycache__").touch()
    return {"PYTHONPATH": str(folder), "XDG_CACHE_HOME": str(folder / "cache"), "NUMBA_CACHE_DIR": ""}


def run(name, clip, settings=None, repeats=1):
    measures = []
    for _ in range(repeats):
        command, started = [sys.executable, "-m", "physcorr.cli", "score", clip], time.perf_counter()
        child = subprocess.Popen(command, cwd=clip.parent, env=os.environ | (settings or {}), stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise SystemExit(f"{name}: the command failed")
        measures.append((time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    print("| {} | {:.2f} | {:.2f} | {:.0f} |".format(name, *min(measures)), flush=True)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder, scene = Path(name), billiards()
        for length in (49, 2000, 10_000):
            frames = (draw(scene, centers[None])[0] for centers in billiards_path(10_000, length)[0])
            write_video(folder / f"{length}.mp4", frames, scene.fps)
        print("| run | wall s | CPU s | peak MB |\n|---|---|---|---|")
        settings = read_only_install(folder)
        run("first, read-only install", folder / "49.mp4", settings)
        run("second, read-only install", folder / "49.mp4", settings)
        run("warm, 49 frames", folder / "49.mp4", repeats=3)
        run("2,000 frames", folder / "2000.mp4")
        run("10,000 frames", folder / "10000.mp4")


if __name__ == "__main__":
    main()
