"""RGB frames to H.264 or GIF."""

import os
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter

from ..errors import InputError
from ..runs import atomic_path
from .clip import open_clip

_BT601 = 6  # FFmpeg's AVCOL_SPC_SMPTE170M: also what a reader that ignores the tag assumes
_CAREFUL = Interpolation.AREA | Interpolation.ACCURATE_RND | Interpolation.BITEXACT


def write_video(path: str | os.PathLike, frames: Any, fps: float, *, crf: int = 18, quick: bool = False) -> None:
    """Write an MP4, MOV or GIF atomically; the same frames give the same bytes.

    `frames` is anything that `open_clip` takes, or an iterator of (H, W, 3) uint8 frames, which is streamed.
    H.264 is 4:2:0, which every player shows; an odd size, or `crf=0`, is kept 4:4:4. `quick` is for clips that are
    only watched: it encodes several times faster, into a larger file.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in (".mp4", ".mov", ".gif"):
        raise InputError(f"{path}: cannot write '{suffix}' files; use .mp4, .mov or .gif")
    if not isinstance(frames, Iterator):
        frames = open_clip(frames, fps=fps).frames()
    with atomic_path(path) as draft:
        if suffix == ".gif":
            _write_gif(draft, frames, fps)
        else:
            _write_h264(draft, frames, fps, crf, quick)


def _write_h264(path: Path, frames: Iterator[np.ndarray], fps: float, crf: int, quick: bool) -> None:
    first = next(frames)
    height, width, _ = first.shape
    layout = "yuv444p" if width % 2 or height % 2 or crf == 0 else "yuv420p"
    reformatter = VideoReformatter()
    with av.open(f"file:{path}", "w", container_options={"movflags": "+faststart", "fflags": "+bitexact"}) as container:
        options = {"crf": str(crf), "preset": "ultrafast" if quick else "medium"}
        stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), options)
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = width, height, layout
        codec.colorspace, codec.color_range = _BT601, ColorRange.MPEG
        codec.thread_count = 1  # x264's output depends on it
        for index, pixels in enumerate(chain([first], frames)):
            frame = reformatter.reformat(
                av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24"),
                format=layout,
                dst_colorspace=Colorspace.ITU601,
                dst_color_range=ColorRange.MPEG,
                interpolation=Interpolation.BILINEAR if quick else _CAREFUL,
                threads=1,
            )
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _write_gif(path: Path, frames: Iterable[np.ndarray], fps: float) -> None:
    from PIL import Image

    if fps > 50:
        raise InputError(f"a GIF holds at most 50 frames a second, not {fps:g}; write an MP4")
    images = [Image.fromarray(frame).quantize(256, Image.Quantize.MAXCOVERAGE) for frame in frames]
    # Rounding the starts to GIF's 10 ms, and not the lengths, keeps the rate.
    durations = 10 * np.diff(np.rint(np.arange(len(images) + 1) * 100 / fps).astype(int))
    images[0].save(path, save_all=True, append_images=images[1:], duration=durations.tolist(), loop=0)
