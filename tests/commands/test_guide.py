import json
import shutil

import numpy as np
import pytest

from physcorr import score
from physcorr.cli import main
from physcorr.sim import billiards, billiards_path, draw
from physcorr.video import open_clip, write_video


def guide(out, *arguments):
    return main(["guide", "--steps", "10", "--out", str(out), *map(str, arguments)])


def record(folder):
    return json.loads((folder / "run.json").read_text())


@pytest.fixture(scope="module")
def true_clip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("true")
    assert main(["simulate", "--cases", "1", "--out", str(folder)]) == 0
    return next(folder.glob("*.mp4"))


def test_the_printed_scores_are_those_of_the_saved_files(tmp_path, capsys):
    assert guide(tmp_path, "--seed", 2) == 0
    folder, printed = tmp_path / "seed-2", capsys.readouterr().out
    run = record(folder)
    assert (run["format"], run["method"], run["updates"]) == (1, "trajectory", len(run["trace"]))
    for arm in ("control", "guided"):
        measured = score(folder / f"{arm}.mp4", billiards())
        assert run["scores"][arm]["rollout_5"] == measured.rollout_5
        assert f"{measured.rollout_5:.4f}" in printed
        assert run["seconds"][arm] > 0
    assert run["scores"]["guided"]["rollout_5"] < run["scores"]["control"]["rollout_5"] / 3
    assert len(open_clip(folder / "side-by-side.mp4")) == 49


@pytest.mark.parametrize("idle", [("--cap", 0), ("--method", "none")])
def test_idle_guidance_is_bit_identical_and_says_so(tmp_path, capsys, idle):
    assert guide(tmp_path, *idle) == 0
    assert (tmp_path / "seed-0/guided.mp4").read_bytes() == (tmp_path / "seed-0/control.mp4").read_bytes()
    assert "No update was applied" in capsys.readouterr().out


def test_the_published_flags_select_smallest_error_and_plot_its_audit(tmp_path, capsys):
    assert guide(tmp_path, "--cap", 1, "--final-strength", 0.1) == 0
    assert "smallest-error" in capsys.readouterr().out
    assert record(tmp_path / "seed-0")["trace"][-1]["strength"] == 0.1
    assert (tmp_path / "seed-0/audit.png").read_bytes().startswith(b"\x89PNG")


def test_noise_follows_the_seed_not_the_batch_and_can_be_replayed(tmp_path):
    guide(tmp_path / "batch", "--method", "none", "--cases", 2)
    guide(tmp_path / "alone", "--method", "none", "--seed", 1)
    guide(tmp_path / "replay", "--method", "none", "--seed", 1, "--noise", tmp_path / "batch/seed-1/noise.npy")
    guide(tmp_path / "other", "--method", "none", "--seed", 1, "--noise", tmp_path / "batch/seed-0/noise.npy")
    assert np.array_equal(np.load(tmp_path / "batch/seed-1/noise.npy"), np.load(tmp_path / "alone/seed-1/noise.npy"))
    alone, replay, other = (
        (tmp_path / run / "seed-1/control.mp4").read_bytes() for run in ("alone", "replay", "other")
    )
    assert alone == replay != other


@pytest.mark.parametrize("method", [(), ("--cap", 1), ("--method", "best-of-n", "--samples", 2)])
@pytest.mark.parametrize("with_npz", [False, True])
def test_frames_after_the_context_change_nothing(tmp_path, true_clip, method, with_npz):
    frames, rng = open_clip(true_clip).read(), np.random.default_rng(0)
    scrambled = np.concatenate([frames[:5], rng.integers(256, size=frames[5:].shape, dtype=np.uint8)])
    for name, clip in {"plain": frames, "scrambled": scrambled}.items():
        np.save(tmp_path / f"{name}.npy", clip)  # lossless, so that the contexts are equal
    if with_npz:
        arrays = dict(np.load(true_clip.with_suffix(".npz")))
        np.savez(tmp_path / "plain.npz", **arrays)
        for key in ("centers", "velocities"):
            arrays[key][5:] = rng.uniform(1, 9, arrays[key][5:].shape)
        np.savez(tmp_path / "scrambled.npz", **arrays)
    assert guide(tmp_path / "out", tmp_path / "plain.npy", tmp_path / "scrambled.npy", "--batch", 1, *method) == 0
    assert (tmp_path / "out/plain/guided.mp4").read_bytes() == (tmp_path / "out/scrambled/guided.mp4").read_bytes()


def test_results_are_not_overwritten_unasked(tmp_path, capsys):
    guide(tmp_path, "--method", "none")
    assert guide(tmp_path) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert record(tmp_path / "seed-0")["method"] == "none"
    assert guide(tmp_path, "--overwrite") == 0
    assert record(tmp_path / "seed-0")["method"] == "trajectory"


def test_overwrite_spares_a_folder_of_other_files(tmp_path):
    (tmp_path / "seed-0").mkdir()
    (tmp_path / "seed-0/notes.txt").write_text("mine")
    assert guide(tmp_path, "--overwrite") == 2
    assert (tmp_path / "seed-0/notes.txt").read_text() == "mine"


def test_two_clips_with_one_stem_are_refused(tmp_path, true_clip, capsys):
    assert guide(tmp_path / "out", true_clip, shutil.copy(true_clip, tmp_path)) == 2
    assert "share a folder" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frames: frames[:, ::2, ::2], "64x64"),
        (lambda frames: 255 - frames, "not made for"),
        (lambda frames: 0 * frames, "cannot be tracked"),
        (lambda frames: frames[:3], "has 3 frames"),
    ],
)
def test_a_clip_that_the_model_cannot_continue_is_refused(tmp_path, capsys, change, message):
    write_video(tmp_path / "clip.mp4", change(draw(billiards(), billiards_path(0, 8)[0])), 15)
    assert guide(tmp_path / "out", tmp_path / "clip.mp4") == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
