"""`physcorr guide`: continue clips with and without guidance, from the same noise, and score both."""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..experiments.limits import MOST_SEED
from ..guidance.methods import Method
from .method_options import add_method_arguments, chosen_method
from .model_options import add_model_arguments, chosen_model
from .options import add_detector_argument, add_overwrite_argument, whole

_RUNS = Path("physcorr-out")
_BATCH, _MOST_BATCH, _MOST_CASES = 8, 64, 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("clips", nargs="*", type=Path, metavar="CLIP", help="clips whose first frames to continue")
    add("--cases", type=whole(1, _MOST_CASES), metavar="N", help="with no CLIP, this many simulated cases (1)")
    add("--seed", type=whole(0, MOST_SEED), metavar="S", default=0, help="of the first case, or of a clip's noise (0)")
    add("--noise", type=Path, metavar="FILE", help="start from this saved latent, a run's noise.npy")
    add("--scene", metavar="FILE|billiards", help="the scene to guide and score under")
    add("--batch", type=whole(1, _MOST_BATCH), metavar="N", help=f"cases sampled at once (up to {_BATCH})")
    add("--out", type=Path, metavar="DIR", help=f"where to write (a new folder in {_RUNS}/)")
    add_detector_argument(parser)
    add_overwrite_argument(parser)
    add_model_arguments(parser)
    add_method_arguments(parser)


def run(args: argparse.Namespace) -> int:
    method = chosen_method(args)
    if args.steps:  # the model's own number is checked once it is loaded
        method.settings.check(args.steps)
    _check_clips(args.clips, args.cases)
    if args.velocity and not args.clips and args.context is None and not args.prompt:
        args.context = 1  # more frames would fix the velocity

    from ..report.matched import describe_run, summarise_runs
    from ..runs import enough_memory

    seeds = range(0) if args.clips else range(args.seed, args.seed + (args.cases or 1))
    names = [path.stem for path in args.clips] + [f"seed-{seed}" for seed in seeds]
    with _output_folder(args, names) as out, enough_memory("lower --resolution, --frames or --batch, or try --offload"):
        records = _run_cases(args, method, seeds, out)
    print(describe_run(records[0]) if len(records) == 1 else summarise_runs(records))
    print(f"\nfiles: {out / records[0]['case'] if len(records) == 1 else out}")
    return int(any("error" in scored for record in records for scored in record["scores"].values()))


def _run_cases(args: argparse.Namespace, method: Method, seeds: range, out: Path) -> list[dict[str, Any]]:
    from tqdm import tqdm

    from ..experiments import Setup, run_matched
    from ..experiments.cases import OpenCase, any_case
    from ..experiments.generation import read_noise, samples_of
    from ..tracking import detector_name

    detector = args.detector and detector_name(args.detector)
    adapter, sampling, about = chosen_model(args)
    about |= {"detector": detector} if detector else {}
    cases = [any_case(path, args.seed, adapter, sampling, args.scene, detector) for path in args.clips]
    noise = args.noise and read_noise(args.noise, adapter.noise_shape(sampling))
    setup = Setup(adapter, method, sampling, about, noise, args.overwrite)

    # The direct methods amplify rounding, which varies with the batch, and gain no speed from one.
    size = args.batch or (_BATCH if adapter.scene and not hasattr(method.settings, "cap") else 1)
    if adapter.context_frames <= 1 or any(isinstance(case, OpenCase) for case in cases):
        size = 1  # or a direct method's cases would wait for each other's estimates
    starts = range(0, len(cases) + len(seeds), size)
    records: list[dict[str, Any]] = []
    with tqdm(
        desc=method.name, total=len(starts) * sampling.steps * (samples_of(method) + 1), unit="step", mininterval=1
    ) as progress:
        for start in starts:
            part = slice(start, start + size)
            batch = cases[part] or [
                any_case(None, seed, adapter, sampling, args.scene, detector) for seed in seeds[part]
            ]
            records += run_matched(setup, batch, out, lambda _: progress.update())
    return records


def _check_clips(clips: Sequence[Path], cases: int | None) -> None:
    if clips and cases:
        raise InputError("--cases counts simulated cases; drop it, or the clips")
    for path in clips:
        if not path.exists():
            raise InputError(f"{path} does not exist")
    for stem, uses in Counter(path.stem.casefold() for path in clips).items():
        if uses > 1:
            raise InputError(f"{uses} clips are named '{stem}' and would share a folder; rename one, or run them apart")


@contextmanager
def _output_folder(args: argparse.Namespace, names: Sequence[str]) -> Iterator[Path]:
    """Checked before the model is loaded, which can take minutes. A new folder that gets no result is removed."""
    from ..runs import refuse_unwritable

    refuse_unwritable(args.out or _RUNS)
    if args.out:
        _check_case_folders(args, names)
    new, out = not (args.out and args.out.exists()), args.out or _numbered_folder()
    try:
        yield out
    finally:
        if new:
            with suppress(OSError):
                out.rmdir()


def _numbered_folder() -> Path:
    _RUNS.mkdir(exist_ok=True)
    for number in count(1):
        with suppress(FileExistsError):
            (_RUNS / f"guide-{number}").mkdir()
            break
    return _RUNS / f"guide-{number}"


def _check_case_folders(args: argparse.Namespace, names: Sequence[str]) -> None:
    from ..runs import refuse_existing

    folders = [args.out / name for name in names]
    refuse_existing(folders, args.overwrite)
    for folder in folders:
        # --overwrite replaces a whole folder, so it must be one of ours and hold no input.
        if folder.is_dir() and any(folder.iterdir()) and not (folder / "run.json").is_file():
            raise InputError(f"{folder} holds files that guide did not write; choose another --out")
        if any(path.resolve().is_relative_to(folder.resolve()) for path in args.clips):
            raise InputError(f"{folder} holds one of the input clips; choose another --out")
