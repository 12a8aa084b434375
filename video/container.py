"""Video files, through FFmpeg: upright, with square pixels, on an even time grid."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from ..errors import InputError
from .source import Source
from .timing import even_grid
from .truncation import is_cut_short

# Formats that hold their own frames. The rest include text rendered as video, and playlists that open other files.
_FORMATS = "mov,matroska,avi,gif,apng,mpegts,mpeg,flv,ogg,asf,nut,ivf,yuv4mpegpipe,h264,hevc"
_CUT_SHORT = "the file is truncated; copy or save it again"


@dataclass(frozen=True, eq=False)
class _Container(Source):
    path: Path
    repeats: np.ndarray  # how many steps of the grid each stored frame lasts
    scaled_size: tuple[int, int]  # with square pixels, before turning
    quarter_turns: int  # anticlockwise

    def frames(self) -> Iterator[np.ndarray]:
        reformatter, (width, height), decoded = VideoReformatter(), self.scaled_size, 0
        with _opened(self.path) as (container, stream):
            for count, frame in zip(self.repeats.tolist(), container.decode(stream), strict=False):
                if frame.is_corrupt:
                    break
                pixels = reformatter.reformat(frame, width, height, "rgb24", threads=1).to_ndarray()
                yield from repeat(np.rot90(pixels, self.quarter_turns) if self.quarter_turns else pixels, count)
                decoded += 1
        if decoded < len(self.repeats):
            raise InputError(f"the file is damaged at frame {decoded}; copy or save it again")


def open_container(path: Path, max_frames: int | None, rate_given: bool) -> Source:
    """Read a file's size and timing. With `rate_given`, frames that fit no grid count as one step each."""
    with _opened(path) as (container, stream):
        if is_cut_short(path, container.format.name):
            raise InputError(_CUT_SHORT)
        first, stamps = None, []
        for packet in container.demux(stream):
            if packet.is_corrupt:
                raise InputError(_CUT_SHORT)
            if packet.size and not packet.is_discard:
                stamps.append((packet.pts, packet.duration or 0))
            first = first or next(iter(packet.decode()), None)
        if first is None:
            raise InputError("the file holds no frames; save it again")
        if any(start is None for start, _ in stamps) or not stream.time_base:  # a bare stream
            fps, repeats = float(stream.guessed_rate or 0) or None, np.ones(len(stamps), int)
        else:
            fps, repeats = _timing(sorted(stamps)[:max_frames], float(stream.time_base), rate_given)
        width, height = round(first.width * (stream.sample_aspect_ratio or 1)), first.height
    turns = round(first.rotation / 90) % 4
    held = np.fromiter(chain.from_iterable([False] + [True] * (count - 1) for count in repeats), bool)
    return _Container(
        (height, width) if turns % 2 else (width, height), fps, held, path, repeats, (width, height), turns
    )


def _timing(stamps: list, tick: float, rate_given: bool) -> tuple[float | None, np.ndarray]:
    try:
        return even_grid(np.array([start for start, _ in stamps]), stamps[-1][1], tick)
    except InputError:
        if rate_given:
            return None, np.ones(len(stamps), int)
        raise


@contextmanager
def _opened(path: Path) -> Iterator[tuple[av.container.InputContainer, av.VideoStream]]:
    options = {"format_whitelist": _FORMATS, "protocol_whitelist": "file"}
    try:
        with av.open(f"file:{path}", container_options=options, metadata_errors="ignore") as container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream):
                raise InputError("the file has no video stream; give a video")
            stream.codec_context.thread_count = 1
            yield container, stream
    except PermissionError:
        raise InputError("the file cannot be read; check its permissions") from None
    except av.FFmpegError:
        raise InputError(
            "not a video, or a truncated or damaged one; give a whole MP4, MOV, WebM, AVI, GIF, NPY or frame folder"
        ) from None
