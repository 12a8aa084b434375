import csv
import json
import shutil

import numpy as np
import pytest

from physcorr.dpo import sampler
from physcorr.dpo.pairs import best_and_worst, read_pairs
from physcorr.dpo.reward import Candidate, PhysicsRM, Reward
from physcorr.dpo.settings import Draws, Weighting
from physcorr.dpo.sources import PROMPTS, hardest_mixed, mix, prompt_sources, simulated_sources
from physcorr.dpo.weights import pair_weights
from physcorr.sim import billiards_path

SCORES = [0.29, 0.295, 0.299, 0.291, 0.5, 0.505, 0.9, 0.1]  # densities of 50, 25, 12.5 and 12.5
QUICK = "--cases 3 --samples 2 --steps 6 --frames 17 --workers 1"


@pytest.mark.parametrize(
    ("weighting", "expected"),
    [
        (Weighting(1), [1, 2, 8]),  # 50 / (25 * 50), 50 / (12.5 * 50) and 50 / (12.5 * 12.5)
        (Weighting(0), [1, 1, 1]),
        (Weighting(0.5), [1, 2**0.5, 8**0.5]),
        (Weighting(2, weight_cap=10), [1, 4, 40]),
    ],
)
def test_weights_match_hand_calculations(weighting, expected):
    weights = pair_weights(SCORES, [0.5, 0.9, 0.9], [0.29, 0.295, 0.1], weighting)
    assert weights == pytest.approx(np.divide(expected, np.mean(expected)))


def test_subject_consistency_sees_only_the_clips_that_share_an_end(tmp_path):
    class Subject:
        settings = None

        def __call__(self, candidates):
            seen.extend(each.path.name for each in candidates)
            return [int(each.path.name) % 3 for each in candidates]

    seen, reward, clips = [], PhysicsRM(subject=Subject()), [Candidate(tmp_path / str(n)) for n in range(5)]
    for clip in clips:
        clip.path.write_text(clip.path.name)
    assert best_and_worst(clips, [Reward(score) for score in (1, 0.5, 1, 0.5, 0)], reward) == [2, 4]
    assert best_and_worst(clips, [Reward(0.5)] * 4 + [Reward(error="no ball")], reward) == []
    assert seen == ["0", "2"]


def test_a_third_of_the_cases_are_those_with_most_collisions():
    def bounces(source):  # a wall changes no speed
        return (np.abs(np.diff(np.linalg.norm(billiards_path(source.seed)[1], axis=2), axis=0)) > 1e-6).sum()

    chosen = hardest_mixed(simulated_sources(0, 54), 18)
    hard, others = ([bounces(each) for each in chosen if each.hard == kind] for kind in (True, False))
    assert (len(hard), len(others), len({each.seed for each in chosen})) == (6, 12, 18)
    assert np.mean(hard) > 1.3 * np.mean(others)


def test_the_shipped_prompts_mix_at_one_to_two_and_share_nothing():
    hard, others, fresh = (prompt_sources(PROMPTS / f"{name}.txt") for name in ("hard", "random", "held-out"))
    assert [each.hard for each in mix(hard, others, 108)] == [True] * 36 + [False] * 72
    assert [each.hard for each in mix(hard, others[:4], 108)] == [True] * 2 + [False] * 4
    assert len({each.prompt for each in hard + others + fresh}) == 36 + 72 + 24


def test_shared_noise_is_standard_normal_with_the_asked_correlation():
    noise = sampler.group_noise(0, (20000,), Draws(3, shared_noise=0.8)).numpy()
    assert np.cov(noise) == pytest.approx(0.8 + 0.2 * np.eye(3), abs=0.03)


def test_own_clips_pair_the_true_one_with_a_broken_one_and_drop_ties(run, tmp_path, planted):
    shutil.copytree(planted / "case-0", "clips/first")
    (tmp_path / "clips/tied").mkdir()
    for name in "ab":
        shutil.copy(planted / "case-1/true.mp4", f"clips/tied/{name}.mp4")
    (tmp_path / "clips/first/broken.mp4").write_text("no video")
    assert "broken.mp4" in run("dpo pairs --clips clips --out p --workers 1", status=1)
    (pair,) = read_pairs(tmp_path / "p").pairs
    assert (pair.winner.name, pair.loser.name, pair.weight) == ("true.mp4", "frozen.mp4", 1)
    assert (tmp_path / "p/histograms.png").read_bytes().startswith(b"\x89PNG")
    assert "already exists" in run("dpo pairs --clips clips --out p --alpha 0", status=2)
    assert "none of the 1 groups" in run("dpo pairs --clips clips/tied --out q", status=2)
    run("dpo pairs --clips p/scores.csv --out r --workers 1", status=1)
    assert read_pairs(tmp_path / "r").pairs[0].winner.samefile(pair.winner)
    pair.loser.write_bytes(pair.winner.read_bytes())
    assert "has changed" in run("dpo train p", status=2)


def test_interrupted_pairs_resume_and_each_is_its_groups_best_and_worst(run, tmp_path, monkeypatch):
    write, calls = sampler.write_samples, []

    def stop_second(*args):
        calls.append(args[2].seed)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return write(*args)

    monkeypatch.setattr(sampler, "write_samples", stop_second)
    run(f"dpo pairs {QUICK} --guided --out p", status=130)
    run(f"dpo pairs {QUICK} --guided --out p")
    assert len(calls) == 4
    assert len(set(calls)) == 3
    with (tmp_path / "p/scores.csv").open() as file:
        rows = list(csv.DictReader(file))
    record = json.loads((tmp_path / "p/pairs.json").read_text())
    assert (len(rows), len(record["pairs"]), len(record["hard"])) == (9, 3, 1)
    for pair in record["pairs"]:
        ranked = sorted((float(row["physcore"]), row["video"]) for row in rows if row["group"] == pair["group"])
        assert (ranked[-1][1], ranked[0][1]) == (pair["winner"], pair["loser"])


def test_context_clips_are_continued_and_scored_under_their_own_scene(run, tmp_path, planted):
    run(f"dpo pairs {QUICK} --contexts {planted}/case-0/true.mp4 {planted}/case-1/true.mp4 --out p")
    assert len(read_pairs(tmp_path / "p").pairs) == len(list(tmp_path.glob("p/samples/*/scene.toml"))) == 2
