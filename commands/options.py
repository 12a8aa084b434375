"""Argument types and options that several commands share."""

import argparse
import math
from collections.abc import Callable
from typing import Any

from ..errors import InputError
from ..notation import parse_frames, parse_points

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


def _reporting(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    """argparse would replace an InputError's message with its own."""

    def parsed(text: str) -> Any:
        try:
            return parse(text)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parsed


def add_clip_arguments(
    parser: argparse.ArgumentParser, context: str = "leading frames that no score counts (5)"
) -> None:
    parser.add_argument("--crop", type=crop, metavar="X,Y,W,H", help="use only this part of the picture, in pixels")
    parser.add_argument("--fps", type=positive_float, help="the capture rate, where the file's is wrong or absent")
    parser.add_argument("--context", type=positive_int, metavar="N", help=context)
    parser.add_argument("--ignore-npz", action="store_true", help="take no constants from NAME.npz beside a clip")


def add_detector_argument(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--detector", metavar="learned|sam2|FILE", help="what finds the balls (learned, the built-in network)"
    )


def add_tracking_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--ball",
        action="extend",
        type=_reporting(parse_points),
        metavar="X,Y[,FRAME]",
        help="follow only the ball at this pixel; repeatable",
    )
    add(
        "--frames",
        type=_reporting(parse_frames),
        metavar="FIRST:STOP",
        help="use only these frames; STOP is the one after the last",
    )
    add("--view", choices=("side", "top"), help="where the camera is, if the picture leaves that open")
    add_detector_argument(parser)


def add_executor_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workers", type=positive_int, metavar="N", help="local processes (one a core, or a GPU)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers instead")


def add_overwrite_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace outputs that already exist")
