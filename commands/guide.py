"""`physcorr guide`: continue clips with and without guidance, from the same noise, and score both."""

import argparse
from collections import Counter
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

from ..errors import InputError
from .method_options import add_method_arguments, chosen_method
from .model_options import add_model_arguments, chosen_model
from .options import add_overwrite_argument, natural_int, positive_int

_RUNS = Path("physcorr-out")
_BATCH = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("clips", nargs="*", type=Path, metavar="CLIP", help="clips whose first frames to continue")
    parser.add_argument("--cases", type=positive_int, metavar="N", help="with no CLIP, this many simulated cases (1)")
    parser.add_argument(
        "--seed", type=natural_int, metavar="S", default=0, help="of the first case, or of a clip's noise (0)"
    )
    parser.add_argument("--noise", type=Path, metavar="FILE", help="start from this saved latent, a run's noise.npy")
    parser.add_argument("--scene", metavar="FILE|billiards", help="the scene to guide and score under")
    parser.add_argument("--batch", type=positive_int, metavar="N", help=f"cases sampled at once (up to {_BATCH})")
    parser.add_argument("--out", type=Path, metavar="DIR", help=f"where to write (a new folder in {_RUNS}/)")
    add_overwrite_argument(parser)
    add_model_arguments(parser)
    add_method_arguments(parser)


def run(args: argparse.Namespace) -> int:
    method = chosen_method(args)
    method.settings.check(args.steps)
    _check_clips(args.clips, args.cases)

    from tqdm import tqdm

    from ..experiments import Setup, run_matched
    from ..experiments.cases import OpenCase, any_case
    from ..experiments.generation import read_noise, samples_of
    from ..report.matched import describe_run, summarise_runs

    adapter, sampling, about = chosen_model(args)
    cases = [any_case(path, args.seed, adapter, sampling, args.scene) for path in args.clips]
    seeds = range(0) if cases else range(args.seed, args.seed + (args.cases or 1))
    noise = args.noise and read_noise(args.noise, adapter.noise_shape(sampling))
    setup = Setup(adapter, method, sampling, about, noise, args.overwrite)
    out = _output_folder(args, [case.name for case in cases] + [f"seed-{seed}" for seed in seeds])

    # The direct methods amplify rounding, which varies with the batch, and gain no speed from one.
    size = args.batch or (_BATCH if adapter.scene and not hasattr(method.settings, "cap") else 1)
    if adapter.context_frames <= 1 or any(isinstance(case, OpenCase) for case in cases):
        size = 1  # or each case would wait for the others' drafts
    starts = range(0, len(cases) + len(seeds), size)
    records: list[dict[str, Any]] = []
    with tqdm(
        desc=method.name, total=len(starts) * sampling.steps * (samples_of(method) + 1), unit="step", mininterval=1
    ) as progress:
        for start in starts:
            part = slice(start, start + size)
            batch = cases[part] or [any_case(None, seed, adapter, sampling, args.scene) for seed in seeds[part]]
            records += run_matched(setup, batch, out, lambda _: progress.update())
    print(describe_run(records[0]) if len(records) == 1 else summarise_runs(records))
    print(f"\nfiles: {out / records[0]['case'] if len(records) == 1 else out}")
    return int(any("error" in scored for record in records for scored in record["scores"].values()))


def _check_clips(clips: Sequence[Path], cases: int | None) -> None:
    if clips and cases:
        raise InputError("--cases counts simulated cases; drop it, or the clips")
    for path in clips:
        if not path.exists():
            raise InputError(f"{path} does not exist")
    for stem, uses in Counter(path.stem.casefold() for path in clips).items():
        if uses > 1:
            raise InputError(f"{uses} clips are named '{stem}' and would share a folder; rename one, or run them apart")


def _output_folder(args: argparse.Namespace, names: Sequence[str]) -> Path:
    from ..runs import refuse_existing

    if args.out is None:
        _RUNS.mkdir(exist_ok=True)
        for number in count(1):
            try:
                (_RUNS / f"guide-{number}").mkdir()
            except FileExistsError:
                continue
            return _RUNS / f"guide-{number}"
    folders = [args.out / name for name in names]
    refuse_existing(folders, args.overwrite)
    for folder in folders:
        # --overwrite replaces a whole folder, so it must be one of ours and hold no input.
        if folder.is_dir() and any(folder.iterdir()) and not (folder / "run.json").is_file():
            raise InputError(f"{folder} holds files that guide did not write; choose another --out")
        if any(path.resolve().is_relative_to(folder.resolve()) for path in args.clips):
            raise InputError(f"{folder} holds one of the input clips; choose another --out")
    args.out.mkdir(parents=True, exist_ok=True)
    return args.out
