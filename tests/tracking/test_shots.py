import cv2
import numpy as np
import pytest
from drawn import RED, clip, filmed, line, photograph, plain

from physcorr.tracking.shots import find_shot_end, thumbnails

SHOT = clip(photograph(), (line((30, 40), (5, 3)), 9, RED))


def end_of(frames):
    end = find_shot_end(thumbnails(np.clip(frames, 0, 255).astype(np.uint8)))
    return end and tuple(end)


def test_a_cut():
    assert end_of(np.concatenate([SHOT[:17], [photograph("rocket")] * 13])) == (17, "a cut", 17)


def test_a_title_card():
    card = cv2.putText(plain((0, 0, 0)), "THE END", (50, 100), 0, 1, (255, 255, 255), 2)
    assert end_of(np.concatenate([SHOT[:17], [card] * 13])) == (17, "a title card", 17)


@pytest.mark.parametrize("level", [0, 255])
def test_a_fade_out_and_a_fade_in(level):
    faded = level + (SHOT - float(level)) * np.interp(range(30), [19, 27], [1, 0])[:, None, None, None]
    assert end_of(faded) == (20, "a fade", 27)
    assert end_of(faded[::-1]) == (0, "a fade", 10)


def test_a_flash_a_change_of_exposure_and_a_quick_pan_end_nothing():
    flash, brighter = SHOT.astype(float), SHOT.astype(float)
    flash[12] = 255
    brighter[12:] *= 1.4
    pan = filmed([photograph("gravel", (700, 200))] * 30, [(1, 14.0 * t + 0j) for t in range(30)])
    assert [end_of(frames) for frames in (SHOT, flash, brighter, pan)] == [None] * 4
