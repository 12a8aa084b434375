import json
import math

import pytest
import torch
from tokenizers.processors import TemplateProcessing

from physcorr.dpo.reward import Candidate, LanguageJudge, QuestionWriter, VideoLanguageModel
from physcorr.dpo.reward.distill import divergence
from physcorr.dpo.reward.questions import read_questions
from physcorr.dpo.reward.writer import choose_pair
from physcorr.errors import InputError

EASY, HARD = "Does the ball vanish?", "Does the ball bounce lower each time?"


class Opinionated(VideoLanguageModel):
    """`model` is the log odds with which it answers yes to everything."""

    def log_odds(self, clips, questions):
        return torch.full((len(clips),), float(self.model))


@pytest.mark.parametrize(("odds", "steps"), [("9", 0), ("-9", 0.5)])
def test_a_judge_that_always_gives_one_answer_cannot_score_well(planted, odds, steps):
    (verdict,) = LanguageJudge(Opinionated(odds))([Candidate(planted / "case-0/true.mp4")])
    assert verdict.steps == steps
    assert verdict.grade == pytest.approx(steps, abs=1e-3)


@pytest.mark.parametrize(
    ("easy", "hard"),
    [
        ({"Is the ball red?": 0.9}, {HARD: 0.9}),
        ({EASY: 0.9}, {"Is the ball pretty?": 0.9}),
        ({"Does the ball vanish as it bounces?": 0.9}, {HARD: 0.9}),
        ({EASY: 0.9}, {HARD: 0.2}),
        ({EASY: 0.2}, {HARD: 0.9}),
        ({"Does the ball fall?": 0.9}, {HARD: 0.9}),
    ],
)
def test_drafts_that_break_a_constraint_lose_to_less_relevant_sound_ones(easy, hard):
    assert choose_pair(easy, hard, 0.35) is None
    first, second = choose_pair(easy | {EASY: 0.4}, hard | {HARD: 0.4}, 0.35)
    assert (first.text, first.answer, second.text, second.answer) == (EASY, False, HARD, True)


def test_the_writer_tries_again_keeps_its_result_and_gives_up_by_name(tmp_path):
    class Scripted(QuestionWriter):
        def drafts(self, prompt, which, seed):
            calls.append(seed)
            return [(EASY, HARD)[which] if seed else "Is it sunny?"]

        def relevance(self, prompt, questions):
            return [float("ball" in prompt)] * len(questions)

    calls, writer = [], Scripted(cache=tmp_path)
    assert [question.text for question in writer("a ball")] == [EASY, HARD]
    assert writer("a ball") == Scripted(cache=tmp_path)("a ball")
    assert calls == [0, 0, 1, 1]
    with pytest.raises(InputError, match=r"'a cat'.*--questions"):
        writer("a cat")


@pytest.mark.parametrize(
    ("rows", "cause"), [("a,yes\nb,yes", "every answer is yes"), ("a,no", "give two"), ("a,no\nb,maybe", "line 3")]
)
def test_bad_questions_are_refused(tmp_path, rows, cause):
    (tmp_path / "q.csv").write_text(f"question,answer\n{rows}\n")
    with pytest.raises(InputError, match=cause):
        read_questions(tmp_path / "q.csv")


def test_a_batch_of_unequal_questions_gets_the_answers_of_each_alone(planted, tiny_viewers):
    viewer = VideoLanguageModel(str(tiny_viewers[0]), 3, 32)
    clips = [viewer.watch(planted / f"case-{n}/true.mp4") for n in range(2)]
    alone = [viewer.log_odds([clip], [text]).item() for clip, text in zip(clips, (HARD, EASY), strict=True)]
    assert viewer.log_odds(clips, [HARD, EASY]).tolist() == pytest.approx(alone, abs=1e-4)
    assert viewer.log_odds(clips[1:], [HARD]).item() != pytest.approx(alone[0], abs=1e-4)


@pytest.mark.parametrize("opening", ["", "objects "])
def test_the_opening_token_is_there_once_whether_or_not_the_template_writes_it(planted, tiny_viewers, opening):
    viewer, seen = VideoLanguageModel(str(tiny_viewers[0]), 2, 32), []
    tokenizer = viewer.processor.tokenizer
    tokenizer.bos_token = "objects"
    first = tokenizer.bos_token_id
    tokenizer.backend_tokenizer.post_processor = TemplateProcessing("objects $A", special_tokens=[("objects", first)])
    viewer.processor.chat_template = opening + viewer.processor.chat_template
    viewer.network.register_forward_pre_hook(lambda _, __, inputs: seen.append(inputs["input_ids"]), with_kwargs=True)
    viewer.log_odds([viewer.watch(planted / "case-0/true.mp4")], [EASY])
    assert seen[0][0].tolist().count(first) == 1


def test_a_prompt_finds_its_questions_however_an_editor_stored_it(tmp_path):
    stored = "A cafe\u0301\u2019s\u00a0ball"
    (tmp_path / "q.csv").write_text(f"prompt,question,answer\n{stored},{EASY},no\nA café's ball,{HARD},yes\n", "utf-8")
    judge = LanguageJudge(questions=read_questions(tmp_path / "q.csv"))
    assert [question.text for question in judge.questions_for("A café\u2019s  ball")] == [EASY, HARD]


def test_the_divergence_matches_a_hand_calculation():
    expected = 0.75 * math.log(0.75 / 0.5) + 0.25 * math.log(0.25 / 0.5)
    assert divergence(torch.tensor([math.log(3)]), torch.zeros(1)).item() == pytest.approx(expected, abs=1e-6)


def test_a_distilled_student_is_nearer_its_teacher_and_judges_with_the_users_questions(
    run, tmp_path, planted, tiny_viewers
):
    teacher, student = tiny_viewers
    (tmp_path / "q.csv").write_text(f"question,answer\n{EASY},No\n{HARD},TRUE\n")
    clips, options = f"{planted}/case-0 {planted}/case-1", "--judge-frames 2 --judge-pixels 32 --questions q.csv"
    models = f"--teacher {teacher} --student {student}"
    run(f"reward distill {clips} {options} {models} --steps 24 --learning-rate 0.02 --out j")
    results = {row["judge"]: row for row in json.loads((tmp_path / "j/distill.json").read_text())["results"]}
    assert results["student after"]["divergence"] < 0.5 * results["student before"]["divergence"]

    def chances(model, more=""):
        printed = run(f"reward score {clips} {options} --judge-model {model} --form ties --no-subject --json {more}")
        return torch.tensor([json.loads(line)["first_chance"] for line in printed.splitlines()])

    target = chances(teacher, "--save-questions asked.csv")
    assert (chances("j/student") - target).abs().mean() < 0.7 * (chances(student) - target).abs().mean()
    assert read_questions(tmp_path / "asked.csv") == read_questions(tmp_path / "q.csv")
