import csv
import json

import numpy as np
import pytest
from tiny import tiny_pipeline

from physcorr import score
from physcorr.dpo.evaluation import errors_valid_in_both
from physcorr.dpo.reward import Candidate, RolloutJudge
from physcorr.dpo.sources import PROMPTS
from physcorr.sim import billiards, billiards_path, draw
from physcorr.video import open_clip

TRAINING = "--samples 2 --train-steps 2 --batch 1 --accumulation 1 --rank 2 --workers 1"


def test_hiding_a_ball_where_it_errs_gains_nothing_on_the_transitions_valid_in_both(tmp_path):
    erring = billiards_path(0)[0]
    erring[20:30, 0] += np.random.default_rng(0).normal(0, 0.1, (10, 2))
    hidden = erring.copy()
    hidden[20:30, 0] = np.nan
    clips = [Candidate(tmp_path / f"{name}.npy") for name in ("erring", "hidden")]
    for clip, centers in zip(clips, (erring, hidden), strict=True):
        np.save(clip.path, draw(billiards(), centers))
    first, second = errors_valid_in_both(RolloutJudge("billiards"), clips)
    assert score(clips[0].path, "billiards").rollout_5 > 0.03
    assert (first, second) == pytest.approx((0, 0), abs=0.01)


def test_one_command_runs_rounds_and_evaluates_the_clips_that_guide_would_make(run, tmp_path):
    sampling = "--steps 6 --frames 17"
    rounds = "--cases 3 --rounds 2 --fresh-cases 3 --validation-cases 0 --learning-rate 3e-3"
    printed = run(f"dpo run {TRAINING} {sampling} {rounds} --out d")
    assert "over 3 fresh cases" in printed
    second = json.loads((tmp_path / "d/round-2/pairs/pairs.json").read_text())
    assert second["generator"]["lora"].endswith("round-1/lora")
    with (tmp_path / "d/evaluation/results.csv").open() as file:
        rows = list(csv.DictReader(file))
    table = json.loads((tmp_path / "d/evaluation/evaluation.json").read_text())["table"]
    changes = [float(row["after_rollout_5"]) - float(row["before_rollout_5"]) for row in rows]
    assert table[0]["change"] == pytest.approx(np.mean(changes)) != 0
    assert (tmp_path / "d/evaluation/index.html").read_text().count("data:video/mp4") == 6

    run(f"guide {sampling} --seed 10000 --method none --lora d/round-2/lora --out g")
    guided = json.loads((tmp_path / "g/seed-10000/run.json").read_text())["scores"]["control"]
    assert guided["rollout_5"] == pytest.approx(float(rows[0]["after_rollout_5"]), rel=1e-3)
    assert "has seen 3" in run("dpo evaluate --lora d/round-2/lora --first-case 1000000 --cases 9", status=2)
    assert "already exists" in run("dpo evaluate --lora d/round-1/lora --out d/evaluation", status=2)


def test_a_text_model_is_tuned_on_prompts_under_the_language_judge(run, tmp_path, tiny_viewers, tiny_dino):
    tiny_pipeline("wan").save_pretrained("wan")
    (tmp_path / "q.csv").write_text("question,answer\nDoes the ball vanish?,no\nDoes the ball bounce?,yes\n")
    reward = f"--judge-model {tiny_viewers[0]} --judge-frames 2 --questions q.csv --subject-model {tiny_dino}"
    model = "--model wan --resolution 32x32 --frames 5 --steps 2"
    printed = run(f"dpo run {TRAINING} {reward} {model} --cases 4 --validations 1 --fresh-cases 2 --out d")
    assert "physcore" in printed
    assert "rollout_5" not in printed
    record = json.loads((tmp_path / "d/round-1/lora/training.json").read_text())
    assert (record["pairs"], len(record["validation"])) == (3, 2)
    assert "has seen" in run(f"dpo evaluate {model} --lora d/round-1/lora --prompts {PROMPTS}/hard.txt", status=2)


def test_vbench_clips_are_named_by_dimension_prompt_and_index(run, tmp_path):
    tiny_pipeline("wan").save_pretrained("wan")
    long = "a ball " * 40
    (tmp_path / "Mechanics.txt").write_text(f"A ball, falling.\r\n\r\n{long}\r\n", "utf-8-sig")
    line = (
        "dpo evaluate --model wan --resolution 32x32 --frames 5 --steps 2 --workers 1 --prompts Mechanics.txt --out v"
    )
    run(f"{line} --vbench 2")
    files = list(tmp_path.glob("v/videos/Mechanics/*"))
    assert {file.name for file in files} == {f"{p}-{n}.mp4" for p in ("A ball, falling.", long[:180]) for n in range(3)}
    assert len({file.read_bytes() for file in files}) == 6
    assert len(open_clip(files[0])) == 5
    assert "too long" in run(f"{line} --vbench 1", status=2)
    (tmp_path / "Mechanics.txt").write_text("../../outside")
    assert "slash" in run(f"{line} --vbench 2", status=2)
