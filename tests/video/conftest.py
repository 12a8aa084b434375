from fractions import Fraction

import av
import numpy as np
import pytest
from av.video.reformatter import VideoReformatter

QUALITY = {"mjpeg": {"qmax": "2"}, "libx264": {"crf": "10"}, "libvpx-vp9": {"crf": "10"}}


@pytest.fixture(scope="session")
def frames():
    """A red square that moves right two pixels a frame, on blue, with a green corner at the top left."""
    frames = np.full((12, 32, 48, 3), (30, 60, 200), np.uint8)
    frames[:, :8, :8] = (40, 200, 60)
    for t, frame in enumerate(frames):
        frame[16:28, 2 * t + 2 : 2 * t + 14] = (230, 40, 40)
    return frames


@pytest.fixture
def encode(tmp_path):
    """Write frames with PyAV alone, so that the reader is not checked against our own writer."""

    def encode(name, frames, codec="libx264", layout="yuv420p", stamps=None, tick=Fraction(1, 15), **extras):
        with av.open(tmp_path / name, "w") as container:
            stream = container.add_stream(codec, rate=15, options=QUALITY.get(codec, {}))
            stream.codec_context.height, stream.codec_context.width = frames.shape[1:3]
            stream.codec_context.pix_fmt, stream.codec_context.time_base = layout, tick
            conversion = {}
            if "matrix" in extras:
                conversion = {"dst_colorspace": extras["matrix"], "dst_color_range": extras["range"]}
                stream.codec_context.colorspace, stream.codec_context.color_range = extras["matrix"], extras["range"]
            if "rotation" in extras:
                stream.set_display_rotation(extras["rotation"], hflip=extras.get("mirror", False))
            if "aspect" in extras:
                stream.codec_context.sample_aspect_ratio = extras["aspect"]
            for index, pixels in enumerate(frames):
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
                frame = VideoReformatter().reformat(frame, format=layout, **conversion)
                frame.pts, frame.time_base = index if stamps is None else stamps[index], tick
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return tmp_path / name

    return encode
