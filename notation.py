"""How points and ranges of frames are written, on the command line and in manifests. Imports nothing heavy."""

import re

from .errors import InputError

_NUMBER = r"\s*(\d+(?:\.\d*)?)\s*"
_POINT = re.compile(rf"{_NUMBER},{_NUMBER}(?:,\s*(\d+)\s*)?", re.ASCII)
_RANGE = re.compile(r"\s*(\d*)\s*:\s*(\d*)\s*", re.ASCII)


def parse_points(text: str) -> tuple[tuple[float, ...], ...]:
    """X,Y or X,Y,FRAME; several are separated by semicolons."""
    matches = [_POINT.fullmatch(part) for part in text.split(";") if part.strip()]
    if not all(matches):
        raise InputError(f"the ball is {text!r}; give X,Y or X,Y,FRAME in pixels, with semicolons between several")
    return tuple(tuple(float(number) for number in match.groups() if number) for match in matches if match)


def parse_frames(text: str) -> tuple[int | None, int | None]:
    """FIRST:STOP, of which either may be left out."""
    if not (match := _RANGE.fullmatch(text)):
        raise InputError(f"the frames are {text!r}; give FIRST:STOP, such as 10:50 for frames 10 to 49")
    first, stop = (int(end) if end else None for end in match.groups())
    return first, stop
