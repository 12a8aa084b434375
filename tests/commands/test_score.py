import csv
import json
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import drawn
import numpy as np
import pytest
from PIL import Image

from physcorr.cli import main
from physcorr.sim import billiards, billiards_path, draw, save_scene
from physcorr.video import open_clip, write_video


@pytest.fixture(scope="module")
def true_clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("true")
    assert main(["simulate", "--cases", "3", "--out", str(folder)]) == 0
    return folder


@pytest.fixture(autouse=True)
def in_a_copy(true_clips, tmp_path, monkeypatch):
    shutil.copytree(true_clips, tmp_path / "true")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    def run(line, status=0):
        capsys.readouterr()
        found, printed = main(line.split()), capsys.readouterr()
        assert found == status, printed.err
        return [json.loads(row) for row in printed.out.splitlines()] if "--json" in line else printed

    return run


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_simulated_clips_hold_their_true_path_and_score_at_the_floor(run):
    np.testing.assert_array_equal(np.load("true/seed-2.npz")["centers"], billiards_path(2)[0])
    rows = run("score true --json")
    assert [row["video"] for row in rows] == [f"true/seed-{seed}.mp4" for seed in range(3)]
    assert all(row["scorable"] == 220 and row["rollout_1"] < 0.008 and row["scene_origin"] == "npz" for row in rows)
    assert "--overwrite" in run("simulate --out true", status=2).err


def test_a_bad_file_stops_nothing_and_is_announced(run, tmp_path):
    (tmp_path / "true/seed-1.mp4").write_bytes((tmp_path / "true/seed-1.mp4").read_bytes()[:-900])
    rows = run("score true gone.mp4 --json", status=1)
    assert ["error" in row for row in rows] == [False, True, False, True]
    assert rows[1] == {"video": "true/seed-1.mp4", "error": "the file is truncated; copy or save it again"}
    printed = run("score true --csv all.csv", status=1)
    assert "1 could not be scored, and is in no mean" in printed.out
    assert f"Mean rollout_1: {(rows[0]['rollout_1'] + rows[2]['rollout_1']) / 2:.4f}" in printed.out
    assert [bool(row["error"]) for row in rows_of(tmp_path / "all.csv")] == [False, True, False]


@pytest.mark.parametrize("frames", [np.zeros((49, 128, 128, 3), np.uint8), draw(billiards(), billiards_path(0, 3)[0])])
@pytest.mark.parametrize("scene", ["", "--scene billiards"])
def test_no_ball_or_too_few_frames_is_one_line_and_no_score(run, frames, scene):
    write_video("a.mp4", frames, 15)
    printed = run(f"score a.mp4 {scene}", status=2)
    assert not printed.out
    assert printed.err.count("\n") == printed.err.count("a.mp4") == 1


@pytest.mark.parametrize(
    "options", ["--csv true/seed-0.npz", "--csv a.csv --tracks a.csv", "--scene gone.toml", "--crop 1,2", "--size 9,9"]
)
def test_a_mistake_in_the_options_is_found_before_any_clip_is_scored(run, options):
    assert not run(f"score true {options}", status=2).out


def test_one_clip_saved_in_many_ways_scores_alike(run, tmp_path):
    centers = billiards_path(0)[0]
    frames = draw(billiards(), centers)
    (tmp_path / "ways/png").mkdir(parents=True)
    for index, frame in enumerate(frames):
        Image.fromarray(frame).save(f"ways/png/{index}.png")
    np.save("ways/a.npy", frames)
    write_video("ways/a.gif", frames, 15)
    for side in (127, 128, 256):
        write_video(f"ways/{side}.mov", draw(billiards().resized((side, side)), centers), 15)
    assert "name their folder" in run("score ways/png/0.png ways/png/1.png", status=2).err
    rows = run("score ways --json")
    assert len(rows) == 6
    assert {(row["frames"], row["balls"], row["scorable"], row["extra"]) for row in rows} == {(49, 5, 220, 0)}
    assert np.ptp([row["rollout_1"] for row in rows]) < 0.01


def test_a_manifest_names_each_clips_crop_and_npz(run, tmp_path):
    panels = [open_clip(f"true/seed-{seed}.mp4").read() for seed in (0, 1)]
    write_video("true/both.mp4", np.concatenate(panels, axis=2), 15)
    (tmp_path / "true/list.csv").write_text(
        "Video;prompt;metadata;crop\nboth.mp4;balls;seed-0.npz;0,0,128,128\nboth.mp4;balls;seed-1.npz;128,0,128,128\n"
    )
    rows, alone = run("score true/list.csv --json"), run("score true/seed-0.mp4 true/seed-1.mp4 --json")
    assert [row["video"] for row in rows] == ["true/both.mp4[0,0,128,128]", "true/both.mp4[128,0,128,128]"]
    assert [(row["scene_origin"], row["collisions"]) for row in rows] == [("npz", row["collisions"]) for row in alone]


@pytest.mark.parametrize("reference", ["true/seed-1.mp4", "true/seed-1.npz", "true"])
def test_the_distance_from_a_reference_is_the_planted_one(run, reference):
    centers = billiards_path(1)[0]
    centers[5:] = 5 + 0.98 * (centers[5:] - 5)
    write_video("made/seed-1.mp4", draw(billiards(), centers), 15)
    (row,) = run(f"score made --reference {reference} --json")
    planted = np.linalg.norm(centers - billiards_path(1)[0], axis=2)[5:].mean()
    assert row["reference_distance"] == pytest.approx(planted, abs=0.005)


def test_clips_under_different_fitted_laws_say_so_until_they_share_a_scene(run):
    scene = billiards()
    for name, gravity in (("low", 4.0), ("high", 9.0)):
        laws = replace(scene.laws, radii=np.full(5, 0.5), gravity=(0.0, gravity))
        save_scene(replace(scene, look=replace(scene.look, radii=np.full(5, 6.4)), laws=laws), f"{name}.toml")
        run(f"simulate --scene {name}.toml --out falling/{name}")
    assert "different fitted laws" in run("score falling --ignore-npz").out
    assert "gravity" in run("scene falling/low/seed-0.mp4 --ignore-npz --out fitted.toml").out
    assert "different" not in run("score falling --scene fitted.toml").out
    high, low = run("score falling --scene fitted.toml --json")
    assert high["rollout_5"] > 3 * low["rollout_5"]


def test_a_report_shows_a_vanished_ball_and_is_not_scored_later(run, tmp_path):
    centers = billiards_path(0, 20)[0]
    centers[12:15, 2] = np.nan
    write_video("made/a.mp4", draw(billiards(), centers), 15)
    assert "frame 12: ball 2 vanished" in run("score made --report made").out
    (overlay,) = tmp_path.glob("made/*/a-*.mp4")
    assert overlay.with_suffix(".png").is_file()
    frames = open_clip(overlay).read().astype(int)
    x, y = (centers[11, 2] * 51.2).astype(int)
    ring = frames[[11, 12], y, x + (38 if x < 256 else -38)]
    assert (ring.argmax(axis=1) == [1, 0]).all()  # green, and then red
    assert len(run("score made --json")) == 1


def test_exported_tracks_are_true_and_score_as_their_clip_did(run, tmp_path):
    frames = draw(billiards(), billiards_path(0)[0])
    frames[20:24] = draw(billiards(), billiards_path(0)[0][20:24] * [[1], [1], [np.nan], [1], [1]])
    write_video("a.mp4", frames, 15)
    (clip,) = run("score a.mp4 --scene billiards --tracks t.csv --json")
    last = [[float(row["x"]), float(row["y"])] for row in rows_of(tmp_path / "t.csv")[-5:]]
    np.testing.assert_allclose(last, billiards_path(0)[0][-1] * 12.8, atol=0.2)
    (tracks,) = run("score t.csv --json")
    for name in ("rollout_1", "rollout_5", "scorable", "missing", "speed_ratio"):
        assert tracks[name] == pytest.approx(clip[name], abs=1e-5)


@pytest.mark.parametrize(
    ("ball", "scale", "shift", "options"),
    [("particle", 12.8, -0.5, "--scene billiards"), ("id", 1, 0, "--size 10,10 --radius 0.7 --fps 15")],
)
def test_exact_tracks_from_another_tracker_have_no_error(run, tmp_path, ball, scale, shift, options):
    centers = billiards_path(0)[0] * scale + shift
    lines = [f"{centers[t, n, 1]},{centers[t, n, 0]},{t + 1},{n + 8}" for n in range(5) for t in range(49)]
    (tmp_path / "t.csv").write_text("\n".join([f"y,x,frame,{ball}", *lines]))
    (row,) = run(f"score t.csv {options} --json")
    assert row["rollout_1"] < 1e-3
    assert row["scorable"] == 220
    if scale == 1:
        assert "--size" in run("score t.csv --scene billiards", status=2).err


def test_comparing_with_our_own_csv_shows_full_agreement(run):
    run("score true --csv ours.csv")
    lines = run("score true --compare ours.csv").out.splitlines()
    assert ["rollout_1", "3", "0.0000", "0.0000", "0.0000", "1.0000"] in [line.split() for line in lines]


def test_a_second_run_is_kept_out_and_ctrl_c_leaves_nothing_behind(tmp_path, capsys):
    (tmp_path / "mes clips é").mkdir()
    for number in range(2000):
        (tmp_path / f"mes clips é/{number}.mp4").write_bytes((tmp_path / "true/seed-0.mp4").read_bytes())
    options = ["--scene", "billiards", "--json", "--workers", "2", "--csv", "résultats 1/a.csv"]
    with subprocess.Popen(
        [sys.executable, "-m", "physcorr.cli", "score", "mes clips é", *options],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    ) as first:
        assert json.loads(first.stdout.readline())["video"] == "mes clips é/0.mp4"
        second = main(["score", "true", *options])
        os.killpg(first.pid, signal.SIGINT)
        complaint = first.communicate()[1].decode()
    assert (second, first.returncode) == (2, 130)
    assert "another run" in capsys.readouterr().err
    assert "Traceback" not in complaint
    assert not list((tmp_path / "résultats 1").iterdir())


def test_a_ball_and_a_range_of_frames_from_the_command_line_or_a_manifest(run, tmp_path):
    name, (x, y) = str(next(tmp_path.glob("true/*0.mp4")).relative_to(tmp_path)), billiards_path(0)[0][12, 2] * 12.8
    (row,) = run(f"score {name} --ignore-npz --ball {x:.0f},{y:.0f},12 --frames 10:30 --json --tracks tracks.csv")
    assert (row["balls"], row["first_frame"], row["frames"], row["extra"]) == (1, 10, 20, 0)
    at = {int(each["frame"]): (float(each["x"]), float(each["y"])) for each in rows_of(tmp_path / "tracks.csv")}
    assert list(at) == list(range(10, 30)) and at[12] == pytest.approx((x, y), abs=0.2)
    (tmp_path / "list.csv").write_text(f'video,ball,frames\n{name},"{x:.0f}, {y:.0f}, 12",10:30\n')
    assert run("score list.csv --ignore-npz --json")[0] | {"video": name} == row


@pytest.mark.parametrize(
    "option, cause",
    [
        ("--frames 40:60", "frames 40:60 are not a range within the clip's 0:49"),
        ("--frames 10-20", "give FIRST:STOP"),
        ("--ball 500,3", "outside the 128x128 picture"),
        ("--ball 0,0", "no ball is near 0,0 in frame 0"),
        ("--ball 5", "give X,Y or X,Y,FRAME"),
        ("--detector yolo", "no detector 'yolo'"),
    ],
)
def test_a_wrong_point_range_or_detector_gets_one_line(run, tmp_path, option, cause):
    printed = run(f"score {next(tmp_path.glob('true/*0.mp4'))} {option}", 2).err
    assert cause in printed and printed.count("\n") == 1


def test_the_verdict_comes_first_and_survives_the_clips_own_tracks(capsys):
    times, table = np.arange(60) / 30, np.repeat(drawn.plain()[None], 60, axis=0)
    table[:, 150:] = 70
    for frame, tip in zip(table, np.minimum(5 * np.arange(60) - 20, 52).clip(0), strict=True):
        frame[58:62, :tip] = 40
    struck = np.vstack([drawn.line((60, 60), (0, 0), 15), drawn.line((60, 60), (3, 0), 45)])
    write_video("struck.mp4", drawn.clip(table, (struck, 8, drawn.RED)), 30)
    for name, floor in (("floor", 142), ("unseen", 110)):
        write_video(
            f"{name}.mp4", drawn.clip(table[-1], (drawn.bounce(times, floor, start=(80, 40)), 8, drawn.RED)), 30
        )
    Path("clips.csv").write_text("video,view,ball diameter\nstruck.mp4,Top,\nfloor.mp4,side,0.2616\nunseen.mp4,,\n")
    results = []
    for line in ("score clips.csv --json --tracks tracks.csv --csv scores.csv", "score tracks.csv --json"):
        assert main(line.split()) == 0
        results.append([json.loads(row) for row in capsys.readouterr().out.splitlines()])
    assert list(results[0][0])[:4] == ["video", "verdict", "reason", "plausibility"]
    assert [len(row["not_judged"]) for row in results[0]] == [1, 0, 1]
    for own, again in zip(*results, strict=True):
        assert (again["verdict"], again["reason"]) == ("lawful", own["reason"])
        assert again["plausibility"] == pytest.approx(own["plausibility"], abs=0.005)
    with Path("scores.csv").open(encoding="utf-8-sig") as file:
        top, side, _ = csv.DictReader(file)
    assert top["gravity"] == top["gravity_m_s2"] == "" and float(side["gravity_m_s2"]) == pytest.approx(9.81, rel=0.02)
    assert float(side["gravity_low"]) < 600 / 8 < float(side["gravity_high"])
