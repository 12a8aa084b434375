"""Video files, through FFmpeg: upright, with square pixels, and their timing."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice, repeat
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from ..errors import InputError
from .images import to_rgb
from .source import MOST_FRAMES, Source, check_limits
from .timing import Timing, timing_of
from .truncation import is_cut_short

# Formats that hold their own frames. The rest include text rendered as video, and playlists that open other files.
_FORMATS = "mov,matroska,avi,gif,apng,webp_anim,mpegts,mpeg,flv,ogg,asf,nut,ivf,yuv4mpegpipe,h264,hevc"
_MERGING_FORMATS = ("gif", "apng", "webp_anim")  # their writers merge repeated frames, the last ones too
_SMALL_FILE_BYTES = 16 << 20
_CUT_SHORT = "the file is truncated; copy or save it again"
_UNREADABLE = "not a video, or a truncated or damaged one; give a whole MP4, MOV, WebM, AVI, GIF, NPY or frame folder"


@dataclass(frozen=True)
class _Orientation:
    """What a display matrix does to a picture: a quarter turn is a transpose and a flip."""

    transpose: bool
    x_step: int
    y_step: int

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        return (pixels.swapaxes(0, 1) if self.transpose else pixels)[:: self.y_step, :: self.x_step]


@dataclass(frozen=True, eq=False)
class _Container(Source):
    path: Path
    repeats: np.ndarray  # how many steps of the grid each stored frame lasts
    orientation: _Orientation
    layout: str  # to convert to: with alpha only if the file has it
    begun: list[Iterator[av.VideoFrame]]  # a small file's decoder, left from opening it, for the first reader

    def frames(self) -> Iterator[np.ndarray]:
        width, height = self.size[::-1] if self.orientation.transpose else self.size
        reformatter, done = VideoReformatter(), 0
        decoded = self.begun.pop() if self.begun else _decode_file(self.path)
        try:
            for count, frame in zip(self.repeats.tolist(), decoded, strict=False):
                if frame.is_corrupt:
                    break
                pixels = reformatter.reformat(
                    frame, width, height, self.layout, src_color_range=frame.color_range, threads=1
                ).to_ndarray()
                yield from repeat(self.orientation.apply(to_rgb(pixels, (0, 255))), count)
                done += 1
        except av.FFmpegError:
            pass
        if done < len(self.repeats):
            raise InputError(f"the file is damaged at frame {done}; copy or save it again")


def open_container(path: Path, max_frames: int | None, rate_given: bool) -> Source:
    """Read a file's size and timing. With `rate_given`, frames that share a timestamp count as one step each."""
    small = path.stat().st_size <= _SMALL_FILE_BYTES
    try:
        with _opened(path) as (container, stream):
            if is_cut_short(path, container.format.name):
                raise InputError(_CUT_SHORT)
            packets = list(container.demux(stream)) if small else container.demux(stream)
            fps, repeats, times = _timing(stream, _stamps(iter(packets)), max_frames, rate_given)
            check_limits((stream.codec_context.width, stream.codec_context.height), repeats.sum())
            decoded = chain.from_iterable(map(stream.codec_context.decode, packets)) if small else _decode_file(path)
            first, aspect = next(decoded, None), stream.sample_aspect_ratio or 1
    except av.FFmpegError as error:
        raise InputError("the file may not be read" if isinstance(error, PermissionError) else _UNREADABLE) from None
    if first is None:
        raise InputError(_UNREADABLE)
    orientation, size = _orientation(first), (max(round(first.width * aspect), 1), first.height)
    check_limits(size, repeats.sum())  # a header may not give the size, or may stretch it
    held = np.ones(repeats.sum(), bool)
    held[np.cumsum(repeats) - repeats] = False
    begun: list[Iterator[av.VideoFrame]] = [chain([first], decoded)] if small else []
    layout = "rgba" if first.format.has_palette or any(part.is_alpha for part in first.format.components) else "rgb24"
    upright = size[::-1] if orientation.transpose else size
    return _Container(upright, fps, held, path, repeats, orientation, layout, begun, times=times)


def _stamps(packets: Iterator[av.Packet]) -> list[tuple]:
    """The start and the length, in ticks, of each frame that is shown."""
    stamps = []
    for packet in islice(packets, 2 * MOST_FRAMES):  # enough to know that there are too many
        if packet.is_corrupt:
            raise InputError(_CUT_SHORT)
        if packet.size and not packet.is_discard:
            stamps.append((packet.pts, packet.duration or 0))
    return stamps


def _timing(stream: av.VideoStream, stamps: list[tuple], max_frames: int | None, rate_given: bool) -> Timing:
    if not stamps:
        raise InputError(_UNREADABLE)
    if any(start is None for start, _ in stamps) or not stream.time_base:  # a bare stream
        return Timing(float(stream.guessed_rate or 0) or None, np.ones(len(stamps), int))
    starts, lengths = np.array(sorted(stamps)[:max_frames]).T
    last_length = lengths[-1] if stream.container.format.name in _MERGING_FORMATS else 0
    try:
        return timing_of(starts, last_length, float(stream.time_base))
    except InputError:
        if rate_given:
            return Timing(None, np.ones(len(starts), int))
        raise


def _orientation(frame: av.VideoFrame) -> _Orientation:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return _Orientation(abs(b) > abs(a), -1 if a + c < 0 else 1, -1 if b + d < 0 else 1)


def _decode_file(path: Path) -> Iterator[av.VideoFrame]:
    with _opened(path) as (container, stream):
        yield from container.decode(stream)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[av.container.InputContainer, av.VideoStream]]:
    with av.open(f"file:{path}", container_options={"format_whitelist": _FORMATS}) as file:
        stream = file.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            raise InputError(_UNREADABLE)
        stream.codec_context.thread_count = 1  # threads cost more than they save on small pictures
        yield file, stream
