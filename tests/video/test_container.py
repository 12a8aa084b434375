import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image

from physcorr.errors import InputError
from physcorr.video import container, open_clip, write_video

FORMATS = [
    ("a.mp4", "libx264", "yuv420p"),
    ("a.mp4", "libx264", "yuv444p"),
    ("a.mp4", "libx264", "yuv420p10le"),
    ("a.mp4", "mpeg4", "yuv420p"),
    ("a.mov", "prores_ks", "yuv422p10le"),
    ("a.mkv", "ffv1", "bgr0"),
    ("a.webm", "libvpx-vp9", "yuv420p"),
    ("a.avi", "mjpeg", "yuvj420p"),
    ("a.avi", "libx264", "yuv420p"),
    ("a.avi", "rawvideo", "bgr24"),
]


def assert_same_picture(read, frames):
    assert read.shape == frames.shape
    assert np.abs(read.astype(int) - frames).mean(axis=(1, 2, 3)).max() < 5


def save_animated(path, frames, durations):
    images = [Image.fromarray(frame) for frame in frames]
    images[0].save(path, save_all=True, append_images=images[1:], duration=durations)
    return path


@pytest.mark.parametrize(("name", "codec", "layout"), FORMATS)
def test_every_format_gives_the_same_rgb_frames(encode, frames, name, codec, layout):
    clip = open_clip(encode(name, frames, codec, layout))
    assert (clip.fps, clip.size, len(clip)) == (15, (48, 32), 12)
    assert_same_picture(clip.read(), frames)


@pytest.mark.parametrize(("matrix", "levels"), [(1, 1), (1, 2), (5, 1), (5, 2)])
def test_the_colour_matrix_and_range_are_obeyed(encode, frames, matrix, levels):
    read = open_clip(encode("a.mp4", frames, layout="yuv444p", matrix=matrix, range=levels)).read()
    assert np.abs(read[0, 3, 3].astype(int) - frames[0, 3, 3]).max() <= 3
    assert np.abs(read[0, 22, 8].astype(int) - frames[0, 22, 8]).max() <= 3


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_rotation_flag_is_applied_before_the_crop(encode, frames, turns):
    path = encode("a.mp4", np.rot90(frames, -turns, (1, 2)), rotation=90 * turns)
    assert_same_picture(open_clip(path, crop=(0, 4, 40, 26)).read(), frames[:, 4:30, :40])


def test_a_mirror_flag_is_applied(encode, frames):
    assert_same_picture(open_clip(encode("a.mp4", frames[:, :, ::-1], rotation=0, mirror=True)).read(), frames)


def test_wide_pixels_are_made_square(encode, frames):
    assert open_clip(encode("a.mp4", frames, aspect=Fraction(2))).size == (96, 32)


def test_a_gif_that_alternates_60_and_70_ms_is_15_fps(tmp_path, frames):
    path = save_animated(tmp_path / "a.gif", frames, [70, 60, 70] * 4)
    assert open_clip(path).fps == open_clip(path, max_frames=5).fps == 15
    assert np.array_equal(open_clip(path).read(), frames)


@pytest.mark.parametrize("order", [[0, 0, 0, 1, 2, 3, 4], [0, 1, 2, 2, 3, 4, 5, 5, 5], [0, 1, 2] + [3] * 30 + [4, 5]])
@pytest.mark.parametrize("durations", [[70, 60, 70], [100], [20], [30]])
def test_merged_gif_frames_come_back(tmp_path, frames, order, durations):
    path = save_animated(tmp_path / "a.gif", frames[order], (durations * 40)[: len(order)])
    assert Image.open(path).n_frames < len(order)
    clip = open_clip(path)
    assert np.array_equal(clip.read(), frames[order])
    assert clip.held.tolist() == [False, *(np.diff(order) == 0)]


def test_a_gif_with_a_palette_for_each_frame_keeps_its_colours(tmp_path):
    frames = np.random.default_rng(0).integers(256, size=(6, 12, 12, 3), dtype=np.uint8)
    assert np.array_equal(open_clip(save_animated(tmp_path / "a.gif", frames, 100)).read(), frames)


def test_a_dropped_frame_keeps_later_frames_on_time(encode, frames):
    kept = [0, 1, 2, 3, 5, 6, 7, 8]
    clip = open_clip(encode("a.mp4", frames[kept], stamps=kept))
    assert (clip.fps, np.flatnonzero(clip.held).tolist()) == (15, [4])
    assert_same_picture(clip.read()[kept], frames[kept])


def test_timestamps_on_no_grid_are_kept_unless_a_rate_is_given(encode, frames):
    path = encode("a.mkv", frames[:7], stamps=[0, 60, 120, 180, 270, 310, 400], tick=Fraction(1, 1000))
    assert open_clip(path).times == pytest.approx([0, 0.06, 0.12, 0.18, 0.27, 0.31, 0.4])
    assert open_clip(path).fps == pytest.approx(15)
    assert open_clip(path, frames=(3, 6)).times == pytest.approx([0, 0.09, 0.13])
    assert len(open_clip(path, fps=15)) == 7 and open_clip(path, fps=15).times is None
    assert open_clip(path, max_frames=4).fps == pytest.approx(1000 / 60)


def test_a_header_that_overstates_the_frame_count_is_ignored(encode, frames):
    path = encode("a.avi", frames, "mjpeg", "yuvj420p")
    data = bytearray(path.read_bytes())
    for offset in (data.index(b"avih") + 24, data.index(b"strh") + 40):
        assert data[offset] == 12
        data[offset] = 40
    path.write_bytes(data)
    assert_same_picture(open_clip(path).read(), frames)


@pytest.mark.parametrize("name", ["a.mp4", "start.mp4", "a.mkv", "a.avi", "a.gif", "a.webp", "a.npy"])
def test_a_file_cut_anywhere_is_refused(tmp_path, encode, frames, name):
    path = tmp_path / name
    if name == "a.npy":
        np.save(path, frames)
    elif name == "a.webp":
        save_animated(path, frames, 100)
    elif name in ("start.mp4", "a.gif"):
        write_video(path, frames, 15)
    else:
        encode(name, frames)
    data = path.read_bytes()
    for length in np.linspace(0, len(data) - 1, 40).astype(int):
        path.write_bytes(data[:length])
        with pytest.raises(InputError, match=name):
            open_clip(path).read()


def test_a_file_damaged_in_the_middle_is_refused(tmp_path):
    path = tmp_path / "a.mp4"
    write_video(path, np.random.default_rng(0).integers(256, size=(12, 64, 64, 3), dtype=np.uint8), 15)
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 4096] = bytes(4096)
    path.write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        open_clip(path).read()


@pytest.mark.parametrize("name", ["notes.mp4", "notes.txt", "notes.gif"])
def test_text_is_not_a_video(tmp_path, name):
    (tmp_path / name).write_text("not a video\n" * 500)
    with pytest.raises(InputError, match="not a video"):
        open_clip(tmp_path / name)


def test_a_missing_file_and_a_crop_outside_are_named(tmp_path, frames):
    with pytest.raises(InputError, match=r"gone\.mp4: no such file"):
        open_clip(tmp_path / "gone.mp4")
    with pytest.raises(InputError, match="48x32"):
        open_clip(frames, crop=(40, 0, 10, 10))


def test_a_long_clip_is_streamed(tmp_path, frames, monkeypatch):
    monkeypatch.setattr(container, "_SMALL_FILE_BYTES", 0)
    write_video(tmp_path / "a.mp4", (frames[t % 12] for t in range(2000)), 15)
    tracemalloc.start()
    clip = open_clip(tmp_path / "a.mp4")
    counts = [sum(1 for _ in clip.frames()) for _ in range(2)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts == [2000, 2000]
    assert peak < 2000 * frames[0].nbytes / 8


@pytest.mark.parametrize(("name", "width"), [("a.mp4", 48), ("odd:size é.mp4", 47), ("a.gif", 47)])
@pytest.mark.parametrize("fps", [15, 12.5, 24])
def test_written_clips_come_back_and_are_the_same_bytes_each_time(tmp_path, frames, name, width, fps):
    write_video(tmp_path / name, frames[:, :, :width], fps)
    first = (tmp_path / name).read_bytes()
    write_video(tmp_path / name, frames[:, :, :width] / 255, fps)
    assert (tmp_path / name).read_bytes() == first
    assert open_clip(tmp_path / name).fps == fps
    assert_same_picture(open_clip(tmp_path / name).read(), frames[:, :, :width])
