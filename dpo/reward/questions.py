"""The two questions that a video-language judge answers about each prompt."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ...errors import InputError
from ...eval.reading import read_table
from ...report import write_csv

PROMPT_COLUMN = ("prompt", "caption", "text")
_QUESTION, _ANSWER = ("question",), ("answer", "expected", "expected_answer")
_ANSWERS = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(("no", "n", "false", "0"), False)
_TYPED = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


@dataclass(frozen=True)
class Question:
    text: str
    answer: bool  # that a physically sound clip gets


QuestionPair = tuple[Question, Question]  # the easier first

# For clips that have no prompt.
GENERAL: QuestionPair = (
    Question("Does any object vanish, appear from nowhere, or jump to another place?", False),
    Question("Do the objects keep their momentum and bounce off each other as real ones would?", True),
)


def prompt_key(prompt: str) -> str:
    """Equal for prompts that differ only in how an editor stored their accents, spaces, quotes and dashes."""
    return " ".join(unicodedata.normalize("NFKC", prompt).translate(_TYPED).split())


def read_questions(path: Path) -> dict[str, QuestionPair]:
    """Two rows for each `prompt_key`, the easier first. Those with no prompt serve every prompt that has none."""
    table = read_table(path, [_QUESTION, _ANSWER])
    rows = zip(table.text(*PROMPT_COLUMN), table.text(*_QUESTION), table.text(*_ANSWER), strict=True)
    found = defaultdict(list)
    for row, (prompt, text, answer) in enumerate(rows):
        if not text or answer.lower() not in _ANSWERS:
            raise table.fault(row, f"expected a question and 'yes' or 'no', not '{text}' and '{answer}'")
        found[prompt_key(prompt)].append(Question(text, _ANSWERS[answer.lower()]))
    for prompt, questions in found.items():
        if len(questions) != 2:
            raise InputError(
                f"{path}: the prompt '{prompt}' has {len(questions)} questions; give two, the easier first"
            )
    if all(question.answer for pair in found.values() for question in pair):
        raise InputError(f"{path}: every answer is yes, so a judge that always agrees would pass; reword some for 'no'")
    return {prompt: (first, second) for prompt, (first, second) in found.items()}


def write_questions(path: Path, questions: Mapping[str, QuestionPair]) -> None:
    rows = [
        {"prompt": prompt, "question": question.text, "answer": "yes" if question.answer else "no"}
        for prompt, pair in questions.items()
        for question in pair
    ]
    write_csv(path, rows)
