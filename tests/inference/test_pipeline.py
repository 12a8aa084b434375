"""Whole clips with the troubles of real footage, and nothing given."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from drawn import BLUE, RED, WHITE, add_disc, bounce, clip, filmed, line, photograph, plain

from physcorr import InputError, Simulation, score
from physcorr.eval.batch import ScoreJob
from physcorr.eval.entries import gather_entries
from physcorr.inference.clock import centers_at
from physcorr.report import write_csv
from physcorr.report.tracks import TRACK_COLUMNS, track_rows
from physcorr.tracking import OUTSIDE, SEEN, Detections
from physcorr.video import open_clip

TIMES = np.arange(60) / 24
PATH = bounce(TIMES)
BOUNCE = clip(plain(), (PATH, 12, RED))


def track(frames, **options):
    return Simulation.from_video(open_clip(frames, fps=24), **options)


def gravity(sim):
    return sim.scene.laws.gravity[1] * sim.scene.pixels_per_unit


@pytest.mark.parametrize("width", [8, 50])
def test_a_ball_passes_behind_a_post(width):
    frames = BOUNCE.copy()
    frames[:, :, 100 : 100 + width] = 70, 60, 50
    result = score(sim := track(frames))
    assert (result.balls, result.missing, result.violations) == (1, 0, ())
    assert (sim.status == OUTSIDE).any() == (width > 24) and sim.seen[[0, -1]].all()


def test_a_ball_enters_late_leaves_and_comes_back():
    path = np.column_stack([-30 + 80 * TIMES, -50 + 120 * (TIMES - 1.25) ** 2])
    result = score(sim := track(clip(plain(), (path, 10, RED))))
    inside = (path > 10).all(axis=1)
    assert (result.balls, result.missing, result.extra, result.violations) == (1, 0, 0, ())
    np.testing.assert_allclose(sim.tracks.centers[inside, 0], path[inside], atol=0.1)


def test_a_ball_that_has_left_takes_over_no_other_track():
    leaving, staying = line((150, 50), (8, 0)), line((40, 130), (2, 0))
    sim = track(clip(plain(), (leaving, 10, RED), (staying, 10, RED)))
    assert (sim.status[15:] == [OUTSIDE, SEEN]).all() and score(sim).violations == ()
    np.testing.assert_allclose(sim.tracks.centers[:, 1], staying, atol=0.1)


def test_a_ball_that_rests_at_first_is_followed_from_the_start():
    path = np.concatenate([np.tile((40.0, 90), (15, 1)), line((40, 90), (5, 0), 20)])
    np.testing.assert_allclose(track(clip(photograph(), (path, 10, BLUE))).tracks.centers[:, 0], path, atol=0.2)


def test_balls_that_glide_side_by_side_do_not_collide():
    assert score(clip(plain(), (line((30, 80), (4, 0)), 10, RED), (line((30, 100), (4, 0)), 10, RED))).collisions == 0


@pytest.mark.parametrize("drift, shake", [(0.15, 0), (0.8, 0), (0, 1.5)])
def test_a_moving_camera_changes_no_law(drift, shake):
    shifts = drift * np.arange(60) + shake * np.random.default_rng(0).normal(size=(60, 2)) @ [1, 1j] * (TIMES > 0)
    path = bounce(TIMES, floor=150, start=(40, 40))
    world = clip(photograph("brick", (340, 240)), (path + 20, 12, RED))
    result = score(sim := track(filmed(world, [(1, 20 + 20j + shift) for shift in shifts])))
    assert (result.balls, result.camera, result.violations) == (1, "compensated", ())
    assert gravity(sim) == pytest.approx(600, rel=0.02) and np.abs(sim.tracks.centers[:, 0] - path).max() < 0.6
    shown = path - np.column_stack([shifts.real, shifts.imag])
    np.testing.assert_allclose(sim.tracks.pictured(sim.tracks.centers)[:, 0], shown, atol=0.3)


def test_a_background_that_no_camera_explains_is_refused_by_name():
    rng, photo = np.random.default_rng(0), photograph("gravel")
    grid = np.dstack(np.meshgrid(np.arange(240), np.arange(180)))
    warps = (grid + cv2.resize(rng.normal(0, 5, (6, 8, 2)), (240, 180)) for _ in range(20))
    boiling = [cv2.remap(photo, warp.astype(np.float32), None, 1, borderMode=cv2.BORDER_REFLECT) for warp in warps]
    with pytest.raises(InputError, match="camera's motion cannot be compensated"):
        track(clip(boiling, (PATH[:20], 12, RED)))


def test_a_fade_ends_the_shot_and_is_no_violation():
    faded = BOUNCE * np.interp(range(60), [44, 56], [1, 0])[:, None, None, None]
    result = score(sim := track(faded.astype(np.uint8)))
    assert (result.frames, result.shot_end, result.violations) == (45, "a fade at frame 45", ())
    given = score(faded.astype(np.uint8), sim.scene)  # clips under one scene are compared, so none may end early
    assert given.frames == 60 and given.missing > 0 and given.shot_end == result.shot_end


def test_the_shot_after_a_title_card_is_scored_up_to_its_cut():
    card = cv2.putText(plain((0, 0, 0)), "TEST 1", (50, 100), 0, 1, WHITE, 2)
    result = score(track(np.concatenate([[card] * 10, BOUNCE[:40], [photograph()] * 10])))
    assert (result.first_frame, result.frames, result.shot_end, result.violations) == (10, 40, "a cut at frame 50", ())


def test_uneven_timestamps_are_used(tmp_path):
    stamps = np.append(0, np.random.default_rng(0).choice([33, 38, 42, 50], 59).cumsum())
    with av.open(tmp_path / "a.mkv", "w") as file:
        stream = file.add_stream("ffv1", width=240, height=180, pix_fmt="bgr0", time_base=Fraction(1, 1000))
        stream.codec_context.time_base = Fraction(1, 1000)
        for stamp, pixels in zip(stamps, clip(plain(), (bounce(stamps / 1000), 12, RED)), strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts = stamp
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    result = score(sim := Simulation.from_video(tmp_path / "a.mkv"))
    assert result.rollout_1 < 0.01 and result.violations == () and gravity(sim) == pytest.approx(600, rel=0.02)
    assert sim.scene.laws.wall_restitution == pytest.approx(1, abs=0.03)


def test_a_reference_at_another_rate_is_matched_by_time():
    slower = open_clip(clip(plain(), (bounce(np.arange(40) / 16), 12, RED)), fps=16)
    assert score(open_clip(BOUNCE, fps=24), reference=slower).reference_distance < 0.02
    assert score(open_clip(BOUNCE, fps=24), reference=slower, frames=(20, 50)).reference_distance < 0.02


def test_resampling_is_exact_on_a_parabola_and_unknown_beyond_it():
    times, wanted = np.array([0, 0.1, 0.15, 0.3, 0.4]), np.array([0.02, 0.22, 0.4, 0.5])
    found = centers_at(wanted, bounce(times)[:, None], times)[:, 0]
    np.testing.assert_allclose(found, np.vstack([bounce(wanted[:3]), [np.nan] * 2]))


def test_a_range_of_frames_keeps_the_files_numbers():
    frames = BOUNCE.copy()
    frames[40:] = plain()
    result = score(frames, frames=(20, 50))
    assert (result.first_frame, result.frames) == (20, 30)
    assert [(each.kind, each.frame) for each in result.violations] == [("vanished", 40)]


@pytest.mark.parametrize("frames", [(50, 70), (30, 30), (-1, 20), (1.5, 9)])
def test_a_range_outside_the_clip_is_refused(frames):
    with pytest.raises(InputError, match="frames"):
        score(BOUNCE, frames=frames)


def test_a_point_chooses_its_ball():
    other = line((200, 20), (-2, 0), 60)
    frames = clip(plain(), (PATH, 12, RED), (other, 8, BLUE))
    sim = track(frames, ball=(*other[30] + 3, 30))
    np.testing.assert_allclose(sim.tracks.centers[:, 0], other, atol=0.2)
    assert (sim.scene.balls, sim.extras.sum()) == (1, 0) and track(frames, ball=[PATH[0], other[0]]).scene.balls == 2
    with pytest.raises(InputError, match="no ball is near 120,120 in frame 0"):
        track(frames, ball=(120, 120))
    with pytest.raises(InputError, match="outside the 240x180 picture"):
        track(frames, ball=(300, 120))


def test_large_frames_are_measured_in_their_own_pixels():
    path = line((200.3, 300.7), (41.2, 9.4), 16)
    sim = track(clip(plain(size=(1283, 721)), (path, 30, RED)))
    assert sim.scene.look.size == (1283, 721) and sim.scene.look.radii == pytest.approx([30], abs=0.3)
    for tracked in (sim, track(clip(plain(size=(1283, 721)), (path, 30, RED)), scene=sim.scene)):
        np.testing.assert_allclose(tracked.centers[:, 0] * sim.scene.pixels_per_unit, path, atol=0.15)


def test_a_tiny_ball_in_a_large_frame_is_found():
    path = line((200.3, 300.7), (7, 3), 16)
    np.testing.assert_allclose(
        track(clip(plain(size=(1280, 720)), (path, 3, RED))).tracks.centers[:, 0], path, atol=0.2
    )


def test_a_round_thing_in_a_given_background_is_no_extra():
    background = plain()
    add_disc(background, (120, 60), 12, BLUE)
    frames = clip(background, (line((20, 50), (6, 0)), 12, RED))
    scene = track(frames, ball=(20, 50)).scene
    assert score(frames, scene).extra == 0


class Reddest:
    """A detector of a user's own."""

    def start(self, hints):
        def find(frames):
            masks = (frames[..., 0].astype(int) - frames[..., 1] > 90).astype(np.uint8)
            return Detections.of([[(*np.argwhere(mask).mean(axis=0)[::-1] + 0.5, 12, 1, 0.5, 1)] for mask in masks])

        return find


def test_a_users_detector_finds_and_the_edge_fit_measures():
    frames = clip(plain(), (PATH, 12, RED), (line((200, 12), (-2, 0), 60), 8, BLUE))
    np.testing.assert_allclose(track(frames, detector=Reddest()).tracks.centers, PATH[:, None], atol=0.05)


PAIR = (line((30, 30), (5, 0)), 10, RED), (line((30, 160), (5, 0)), 10, BLUE)


@pytest.mark.parametrize("radius, square", [(10, False), (25, False), (10, True)])
def test_a_copy_of_any_size_or_shape_is_an_extra_under_a_given_scene(radius, square):
    frames = clip(plain(), *PAIR)
    scene = track(frames).scene
    for t in range(12, 30):
        if square:
            frames[t, 85:105, 50 + 3 * t : 70 + 3 * t] = RED
        else:
            add_disc(frames[t], (60 + 3 * t, 95), radius, RED)
    assert score(frames, scene).extra == 18


@pytest.mark.parametrize("given", [False, True])
def test_a_ball_that_vanishes_where_the_ground_changes_is_missing(given):
    ground, path = plain(size=(480, 180)), line((30, 50), (14, 0))
    ground[:, 240:] = 90, 110, 90
    frames = clip(ground, (path, 10, RED), PAIR[1])
    scene = track(frames).scene if given else None
    frames[15:, :100] = ground[:100]
    assert score(open_clip(frames, fps=24), scene).missing == 15


def test_a_ball_passes_behind_a_post_under_the_clips_own_scene():
    frames = BOUNCE.copy()
    frames[:, :, 100:150] = 70, 60, 50
    result = score(frames, track(frames).scene)
    assert (result.missing, result.violations) == (0, ())


def test_a_reference_starts_where_the_chosen_frames_do():
    world = clip(photograph("brick", (340, 240)), (bounce(TIMES, floor=150, start=(40, 40)) + 20, 12, RED))
    frames = filmed(world, [(1, 20 + 20j + 0.8 * t) for t in range(60)])
    assert score(frames, reference=frames, frames=(30, None)).reference_distance < 0.02


def test_a_late_bump_is_compensated():
    world = clip(photograph("brick", (340, 240)), (bounce(TIMES, floor=150, start=(40, 40)) + 20, 12, RED))
    result = score(filmed(world, [(1, 20 + 20j + 5 * (t >= 52)) for t in range(60)]))
    assert (result.camera, result.violations) == ("compensated", ())


def test_a_flash_at_the_end_of_a_block_is_no_cut(monkeypatch):
    monkeypatch.setattr("physcorr.tracking.footage._BLOCK_FRAMES", 20)
    frames = BOUNCE.copy()
    frames[19] = 255
    assert len(track(frames)) == 60


@pytest.mark.parametrize("size, radius", [((1920, 30), 8), ((1280, 720), 2.2)])
def test_a_thin_picture_or_a_tiny_ball(size, radius):
    result = score(clip(plain(size=size), (line((30.3, 15.2), (9, 0), 18), radius, RED)))
    assert (result.balls, result.missing, result.violations) == (1, 0, ())


def test_a_part_of_an_uneven_file_scores_the_same_from_its_tracks(tmp_path):
    stamps = np.append(0, np.cumsum([33] * 30 + [50, 42] * 14 + [50]))
    frames = clip(plain(), (bounce(stamps / 1000), 12, RED))
    frames[56:] = plain()
    with av.open(tmp_path / "uneven.mkv", "w") as file:
        stream = file.add_stream("ffv1", width=240, height=180, pix_fmt="bgr0", time_base=Fraction(1, 1000))
        stream.codec_context.time_base = Fraction(1, 1000)
        for stamp, pixels in zip(stamps.tolist(), frames, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts = stamp
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    sim = Simulation.from_video(tmp_path / "uneven.mkv", frames=(25, None))
    write_csv(tmp_path / "tracks.csv", track_rows("uneven", sim), TRACK_COLUMNS)
    direct, again = score(sim), ScoreJob()(gather_entries([tmp_path / "tracks.csv"])[0]).score
    assert [fault.frame for fault in direct.violations] == [fault.frame for fault in again.violations]
    assert again.violations[-1].frame == 56
    assert again.ranking_error == pytest.approx(direct.ranking_error, abs=1e-3)
