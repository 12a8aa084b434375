"""Argument types and options that several commands share."""

import argparse
import math
from collections.abc import Callable

_HUGE = 1e9  # rates and sizes get squared


def whole(least: int, most: float = math.inf) -> Callable[[str], int]:
    """The type of a whole number within these bounds."""

    def parse(text: str) -> int:
        if not text.strip().isdecimal() or not least <= int(text) <= most:
            reach = "up" if most == math.inf else f"to {most}"
            raise argparse.ArgumentTypeError(f"expected a whole number from {least} {reach}, not '{text}'")
        return int(text)

    return parse


natural_int, positive_int = whole(0), whole(1)


def positive_float(text: str) -> float:
    try:
        if 1 / _HUGE <= float(text) <= _HUGE:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a number from {1 / _HUGE:g} to {_HUGE:g}, not '{text}'")


def crop(text: str) -> tuple[int, ...]:
    parts = text.split(",")
    if len(parts) != 4 or not all(part.strip().isdecimal() for part in parts):
        raise argparse.ArgumentTypeError(f"expected X,Y,W,H in whole pixels, not '{text}'")
    return tuple(map(int, parts))


def size(text: str) -> tuple[float, ...]:
    sides = text.lower().replace("x", ",").split(",")
    if len(sides) != 2:
        raise argparse.ArgumentTypeError(f"expected W,H, not '{text}'")
    return tuple(map(positive_float, sides))


def add_clip_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--crop", type=crop, metavar="X,Y,W,H", help="use only this part of the picture, in pixels")
    parser.add_argument("--fps", type=positive_float, help="the capture rate, where the file's is wrong or absent")
    parser.add_argument("--context", type=positive_int, metavar="N", help="leading frames that no score counts (5)")
    parser.add_argument("--ignore-npz", action="store_true", help="take no constants from NAME.npz beside a clip")


def add_executor_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workers", type=positive_int, metavar="N", help="local processes (one a core, or a GPU)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers instead")


def add_overwrite_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace outputs that already exist")
