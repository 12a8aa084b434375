"""`physcorr report`: write a sweep's page and its CSV."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a sweep's folder; the sweep may still be running")


def run(args: argparse.Namespace) -> None:
    from ..experiments.sweep import write_report

    print(f"Wrote {write_report(args.folder)}")
