"""`physcorr sweep`: run a grid of settings against their controls, resumably, and say what it shows."""

import argparse
import shlex
import sys
from collections import Counter
from pathlib import Path

from ..errors import InputError
from ..experiments.sweep.files import OPTIONS, parse_assignments, published_sweeps, read_sweep
from ..experiments.sweep.values import SHARED
from . import options
from .model_options import add_model_arguments

_RUNS = Path("physcorr-out")
_MOST_CAUSES = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", nargs="?", metavar="FILE.toml", help=f"a sweep file, or a ready one: {', '.join(published_sweeps())}")
    add(
        "--set",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY=A,B",
        help="values for method, steps, lora, seed, a guidance setting or any other key, in place of the file's",
    )
    add("--cases", type=options.positive_int, metavar="N", help="this many simulated cases (16)")
    add("--clips", nargs="+", metavar="PATH", help="continue these clips, or folders of them, instead")
    add("--scene", metavar="FILE|billiards", help="the scene to guide and score under")
    add("--quick", action="store_true", help="apply the file's [quick] table")
    add("--out", type=Path, metavar="DIR", help=f"where to write, and resume from ({_RUNS}/ and the file's name)")
    add("--dry-run", action="store_true", help="check everything, show the run count and a time estimate, and stop")
    options.add_executor_arguments(parser)
    add_model_arguments(parser)
    parser.set_defaults(steps=None, offload=None)  # so that a file's own stand


def run(args: argparse.Namespace) -> int:
    changes = parse_assignments(args.set)
    flags = vars(args) | {"resolution": args.resolution and "{}x{}".format(*args.resolution)}
    for name in (*OPTIONS, *SHARED):
        if (value := flags.get(name)) is not None and changes.setdefault(name, value) is not value:
            raise InputError(f"both --{name.replace('_', '-')} and --set give {name}; keep one")
    if args.file is None and not changes:
        raise InputError("there is nothing to sweep; give a file, or values such as --set cap=25,50")
    sweep = read_sweep(args.file, quick=args.quick, changes=changes)

    from ..experiments.sweep import run_sweep
    from ..report import format_table

    out = args.out or _RUNS / sweep.name
    results = run_sweep(sweep, out, workers=args.workers, scheduler=args.scheduler, dry_run=args.dry_run)
    if results is None:
        return 0
    for cause, count in Counter(results.failures.values()).most_common(_MOST_CAUSES):
        print(f"physcorr: error: in {count} of the runs: {cause}", file=sys.stderr)
    print(format_table(results.table()), "", *results.findings(), "", sep="\n")
    print(f"Results are in {out}. For their page, run: physcorr report {shlex.quote(str(out))}")
    return int(bool(results.failures or results.idle_runs()[1]))
