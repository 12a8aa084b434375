import csv
import json
import subprocess
import sys

import numpy as np
import pytest

from physcorr import plan, score
from physcorr.cli import main
from physcorr.sim import load_scene
from physcorr.video import open_clip, write_video


@pytest.fixture(scope="module")
def made(table):
    frames = table.render(table.path([0.5, 2.0, 1.0]))
    planned = plan(frames, fps=table.fps)
    targets, masks = map(np.array, zip(*planned.frames(), strict=True))
    return frames, targets, masks, table.render(planned.centers[:, 0])


def rms(frames, others):
    return np.sqrt(np.square(frames - others.astype(float)).mean())


def test_the_target_looks_like_a_true_clip_of_the_planned_path(made):
    frames, targets, _, truth = made
    assert rms(targets, truth) < 0.15 * rms(frames, truth)
    assert np.abs(targets - truth.astype(int))[:, :70].max() < 60  # no ghost of a red ball on a pale wall


def test_the_shadow_moves_with_its_ball(made):
    frames, targets, _, truth = (each[:, 85:95] for each in made)
    assert rms(targets, truth) < 0.5 * rms(frames, truth)


def test_nothing_changes_outside_a_mask_that_holds_little_but_the_balls(made, table):
    frames, targets, masks, _ = made
    assert np.array_equal(targets[~masks], frames[~masks])
    assert not masks[:, 99:].any()  # the sliding bar
    assert np.pi * table.radius**2 < masks.sum(axis=(1, 2)).mean() < 5 * np.pi * table.radius**2


def test_the_command_writes_a_labelled_plan_and_declines_with_a_reason(made, table, tmp_path, capsys):
    write_video(tmp_path / "gain.mp4", made[0], table.fps)
    write_video(tmp_path / "still.mp4", np.repeat(made[0][:1], 12, axis=0), table.fps)
    command = ["plan", str(tmp_path / "gain.mp4"), str(tmp_path / "still.mp4"), "--out", str(tmp_path / "out")]
    assert main(command) == 0
    printed, folder = capsys.readouterr().out, tmp_path / "out/gain"
    assert "declined: nothing moves" in printed and "no model generated it" in printed
    assert [path.name for path in (tmp_path / "out/still").iterdir()] == ["plan.json"]
    assert "composite" in json.loads((folder / "plan.json").read_text())["target"]
    assert (score(tmp_path / "gain.mp4").verdict, score(folder / "target.mp4").verdict) == ("broken", "lawful")
    assert score(folder / "target.mp4", load_scene(folder / "scene.toml")).rollout_1 < 0.05
    masks = open_clip(folder / "mask.mp4").read()
    rows = list(csv.DictReader((folder / "tracks.csv").read_text().splitlines()))
    assert len(rows) == len(masks) == len(open_clip(folder / "side-by-side.mp4")) == 40
    assert all(masks[int(row["frame"]), int(float(row["y"])), int(float(row["x"]))].min() > 200 for row in rows)
    assert main(command) == 2
    assert "--overwrite" in capsys.readouterr().err


def test_the_command_throws_a_picture_without_torch(table, tmp_path):
    from PIL import Image

    Image.fromarray(table.render([(90.0, 50.0)])[0]).save(tmp_path / "ball.png")
    command = ["plan", "ball.png", "--velocity", "-5,0", "--length", "8", "--fps", "10"]
    code = f"import sys, physcorr.cli as cli; assert cli.main({command}) == 0; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, capture_output=True)
    last = list(csv.DictReader((tmp_path / "physcorr-out/plan/ball/tracks.csv").read_text().splitlines()))[-1]
    assert float(last["x"]) == pytest.approx(90 - 5 * table.radius * 0.7, abs=1.5)
