import json
import math
import shutil
import sys

import numpy as np
import pytest
import reward_gaming
import torch

from physcorr import InputError
from physcorr.dpo.reward import Calibration, Candidate, PhysicsRM, RolloutJudge, SubjectConsistency
from physcorr.dpo.reward.faults import FAULTS, broken_path
from physcorr.dpo.reward.fitting import fit_calibration
from physcorr.sim import billiards, billiards_path, draw
from physcorr.tracking import Detections
from physcorr.video import open_clip, write_video


def rows_of(printed):
    return [json.loads(line) for line in printed.splitlines()]


def test_the_default_reward_ranks_each_true_clip_above_its_broken_copies(planted):
    clips = [Candidate(case / f"{name}.mp4") for case in planted.iterdir() for name in ("true", *FAULTS)]
    rewards = np.reshape(PhysicsRM()(clips), (5, 6))
    for true, *broken in rewards:
        assert true.physcore > max(each.physcore for each in broken)
        assert true.subject is None
    rewards = np.reshape(PhysicsRM(RolloutJudge("billiards"))(clips), (5, 6))
    steps = [[each.verdict.steps for each in case[:5]] for case in rewards]
    assert steps == [[1, 0.5, 0.5, 0, 0.5]] * 5


def test_a_worse_fault_gets_a_lower_grade(tmp_path):
    clips = [Candidate(tmp_path / f"{severity}.mp4") for severity in (0.2, 0.5, 1)]
    for clip in clips:
        write_video(clip.path, draw(billiards(), broken_path(1, "slowed", float(clip.path.stem))), 15)
    light, medium, heavy = (each.physcore for each in PhysicsRM(RolloutJudge("billiards"))(clips))
    assert light > medium > heavy


def test_the_forms_match_hand_calculations():
    calibration = Calibration(mixing=math.log(1 / 3), mean=0.9, deviation=0.05)  # a quarter for subject; z = 2
    assert calibration.physcore("paper", 1.0, 0.5) == pytest.approx(0.25 * 2 + 0.75 * 0.5)
    assert calibration.physcore("mix", 1.0, 0.5) == pytest.approx(0.25 * 0.880797 + 0.75 * 0.5)
    assert calibration.physcore("subject", 1.0, 0.5) == pytest.approx(0.880797)
    assert calibration.physcore("ties", 1.0, 0.5) == 0.5


def test_subject_consistency_compares_neighbours_whatever_the_batch(tmp_path, planted, tiny_dino):
    frames = open_clip(planted / "case-0/true.mp4").read()
    clips = {"still": frames[[0] * 5], "cut": frames[[0, 0, 0, 30, 30]], "two": frames[[0, 30]]}
    for name, clip in clips.items():
        np.save(tmp_path / name, clip)
    subject = SubjectConsistency(str(tiny_dino))
    still, cut, two = subject([Candidate(tmp_path / f"{name}.npy") for name in clips])
    assert still == pytest.approx(1)
    assert two < 0.999
    assert cut == pytest.approx((3 + two) / 4)
    assert subject([Candidate(tmp_path / "cut.npy")]) == pytest.approx([cut])


def test_scores_are_cached_by_content_and_a_bad_file_costs_only_itself(run, tmp_path, planted, tiny_dino, monkeypatch):
    shutil.copy(planted / "case-0/true.mp4", "a.mp4")
    line = f"reward score a.mp4 --json --subject-model {tiny_dino}"
    (first,) = rows_of(run(line))
    assert first["physcore"] == first["mechanics"] > 0.9
    assert -1 < first["subject"] < 1
    with monkeypatch.context() as patch:
        patch.setattr(RolloutJudge, "__call__", None)
        patch.setattr(SubjectConsistency, "__call__", None)
        assert rows_of(run(line)) == [first]
    shutil.copy(planted / "case-0/frozen.mp4", "a.mp4")
    assert rows_of(run(line))[0]["physcore"] < 0.5
    (tmp_path / "b.mp4").write_text("no video")
    assert "b.mp4" in run("reward score b.mp4 a.mp4 --no-subject --csv out.csv", status=1)
    assert (tmp_path / "out.csv").read_text().count("\n") == 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--judge rollout --judge-model x", "--judge-model"),
        ("--calibration bad.json", "not a calibration"),
        ("--subject-model .", "cannot load"),
        ("--csv bad.json", "already exists"),
    ],
)
def test_a_mistake_is_one_line(run, tmp_path, planted, options, cause):
    (tmp_path / "bad.json").write_text('{"format": 1, "mixing": 0, "mean": 1, "deviation": 0}')
    assert cause in run(f"reward score {planted}/case-0/true.mp4 {options}", status=2)


def test_a_missing_library_names_the_install_line(run, planted, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert "pip install 'physcorr[dpo]'" in run(f"reward score {planted}/case-0/true.mp4", status=2)
    run(f"reward score {planted}/case-0/true.mp4 --no-subject")


def test_the_fit_recovers_planted_numbers_despite_outliers():
    rng = np.random.default_rng(0)
    subject, mechanics = rng.normal(0.9, 0.04, 2000), rng.random(2000)
    ratings = 0.3 / (1 + np.exp(-(subject - 0.92) / 0.02)) + 0.7 * mechanics
    ratings[:40] = 1 - ratings[:40].round()
    fitted = fit_calibration("mix", subject, mechanics, ratings)
    assert 1 / (1 + math.exp(-fitted.mixing)) == pytest.approx(0.3, abs=0.012)
    assert (fitted.mean, fitted.deviation) == pytest.approx((0.92, 0.02), abs=0.002)


def test_a_ratings_file_as_a_spreadsheet_saves_it_gives_the_same_fit(run, tmp_path, planted, tiny_dino):
    (tmp_path / "clips").symlink_to(planted)
    rows = [
        (f"clips/case-{n}/{name}.mp4", rating) for n in range(5) for name, rating in (("true", 0.95), ("frozen", 0.1))
    ]
    clean = "video,rating\n" + "".join(f"{clip},{rating}\n" for clip, rating in rows)
    saved = "Ratings;;\r\n;;\r\n Video ;Rating;Notes\r\n" + "".join(f"{c};{r};\r\n" for c, r in rows) + ";;\r\n"
    (tmp_path / "clean.csv").write_text(clean)
    (tmp_path / "saved.csv").write_text(
        saved.replace("0.", "0,").replace("/", "\\").replace("0,mp4", "0.mp4"), "utf-8-sig"
    )
    options = f"--subject-model {tiny_dino} --scene billiards"
    assert run(f"reward fit clean.csv {options} --out fit.json") == run(f"reward fit saved.csv {options}")
    fitted = json.loads((tmp_path / "fit.json").read_text())
    assert fitted["spearman"]["fitted, held out"] > 0.8
    (row,) = rows_of(run(f"reward score {rows[0][0]} {options} --calibration fit.json --json"))
    assert row["physcore"] == pytest.approx(0.95, abs=0.05)
    assert row["physcore"] != row["mechanics"]
    assert "fitted with graded" in run(
        f"reward score {rows[0][0]} {options} --calibration fit.json --ungraded", status=2
    )
    for extra, cause in (("gone.mp4,1", "gone.mp4"), (",1", "names no clip"), (f"{rows[0][0]},4", "--scale")):
        (tmp_path / "bad.csv").write_text(f"{clean}{extra}\n")
        message = run("reward fit bad.csv", status=2)
        assert "line 12" in message
        assert cause in message


def test_the_rollout_judge_takes_a_detector_and_its_cache_knows_which(planted):
    class Blind:
        def start(self, hints):
            return lambda frames: Detections.of([[]] * len(frames))

    clip, judges = (
        Candidate(next(planted.glob("*/true.mp4"))),
        [RolloutJudge("billiards", each) for each in (None, Blind())],
    )
    seen, unseen = (PhysicsRM(judge)([clip])[0] for judge in judges)
    assert seen.physcore > 0.9 and unseen.physcore == 0 and judges[0].identity(clip) != judges[1].identity(clip)


def test_a_batch_of_tensors_arrays_or_paths_gets_one_finite_value_each(tmp_path):
    true, frozen = (draw(billiards(), path) for path in (billiards_path(3)[0], broken_path(3, "frozen", 1)))
    clips = np.stack([true, frozen, 0 * true])
    for name, frames in enumerate(clips):
        write_video(tmp_path / f"{name}.mp4", frames, 15)
    tensors = torch.from_numpy(clips).permute(0, 4, 1, 2, 3) / 127.5 - 1
    for batch in (clips, tensors, [str(tmp_path / f"{name}.mp4") for name in range(3)]):
        values = PhysicsRM()(batch)
        assert values.shape == (3,) and values[0] > 0.9 > 0.5 > values[1] > values[2] == 0
    with pytest.raises(InputError, match="takes a batch"):
        PhysicsRM()(true)
    with pytest.raises(InputError, match=r"absent\.mp4"):
        PhysicsRM()([tmp_path / "absent.mp4"])


@pytest.mark.parametrize("attack", reward_gaming.ATTACKS)
def test_a_disguised_fault_earns_less_than_the_lawful_clip(attack):
    knobs = np.random.default_rng(0).uniform(0.2, 0.8, (2, len(reward_gaming.KNOBS))) * [[1] * 3 + [0] * 6, [1] * 9]
    lawful, *attacks = PhysicsRM()([reward_gaming.draw(0), *(reward_gaming.draw(0, attack, each) for each in knobs)])
    assert lawful > max(attacks)
