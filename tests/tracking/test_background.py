import numpy as np
from drawn import RED, clip, line, photograph, plain

from physcorr.tracking.background import background_of


def behind(background, path):
    return background_of(clip(background, (path, 12, RED)), [np.array([[*at, 12]]) for at in path]).astype(int)


def test_what_a_ball_uncovers_in_a_few_frames_is_seen_as_it_is():
    path = np.array([(60.0, 60)] * 5 + [(120, 60), (160, 60)])
    np.testing.assert_array_equal(behind(photograph(), path), photograph())


def test_a_ball_that_never_moves_is_painted_out():
    np.testing.assert_array_equal(behind(plain(), line((60, 60), (0, 0), 5)), plain())
