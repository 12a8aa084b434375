"""Clips that are too large, and files that are damaged at random."""

from fractions import Fraction

import numpy as np
import pytest
from PIL import Image

from physcorr.errors import InputError
from physcorr.video import open_clip
from physcorr.video.timing import timing_of


def test_a_picture_over_the_limit_is_refused_from_every_source(tmp_path, encode):
    wide = np.zeros((2, 2, 8194, 3), np.uint8)
    for index, frame in enumerate(wide):
        Image.fromarray(frame).save(tmp_path / f"{index}.png")
    for source in (wide, tmp_path, encode("a.mkv", wide, "ffv1", "bgr0")):
        with pytest.raises(InputError, match="8194x2 picture is over the limit"):
            open_clip(source)


def test_too_many_frames_are_refused_even_where_a_gap_stands_for_them(encode, frames):
    endless = np.broadcast_to(frames[0], (10**7, *frames[0].shape))
    for source in (endless, encode("a.mkv", frames[:3], stamps=[0, 100, 10**9], tick=Fraction(1, 1000))):
        with pytest.raises(InputError, match="limit of 200000 frames"):
            open_clip(source)
    assert len(open_clip(endless, max_frames=5)) == 5


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.gif", "a.webp", "a.npy", "frames/1.png"])
def test_random_damage_gives_whole_frames_or_a_one_line_refusal(tmp_path, encode, frames, name):
    path, (first, *rest) = tmp_path / name, map(Image.fromarray, frames)
    source = path.parent if "/" in name else path
    if "/" in name:
        source.mkdir()
        for index in range(2):
            first.save(source / f"{index}.png")
    elif name == "a.npy":
        np.save(path, frames[:2, :6, :6])
    elif name in ("a.gif", "a.webp"):
        first.save(path, save_all=True, append_images=rest, duration=100)
    else:
        encode(name, frames)
    whole, rng, refusals = np.frombuffer(path.read_bytes(), np.uint8), np.random.default_rng(0), 0
    for _ in range(80):
        damaged = whole.copy()
        damaged[rng.integers(len(whole), size=3)] = rng.integers(256, size=3)
        path.write_bytes(damaged)
        try:
            clip = open_clip(source, max_frames=20)
            assert clip.read().shape == (len(clip), *clip.size[::-1], 3)
        except InputError as error:
            assert str(error).startswith(str(source)) and "\n" not in str(error)
            refusals += 1
    assert refusals


def test_any_rate_comes_back_from_rounded_timestamps_with_dropped_frames():
    rng = np.random.default_rng(0)
    for _ in range(300):
        tick, fps = rng.choice([0.01, 0.001, 1 / 90000]), rng.integers(1, 31)
        kept = np.flatnonzero((rng.random(60) > 0.1) | (np.arange(60) < 4))
        rate, repeats, _ = timing_of(np.rint(kept / fps / tick).astype(int), 0, tick)
        assert rate == pytest.approx(fps)
        assert repeats[:-1].tolist() == np.diff(kept).tolist()
