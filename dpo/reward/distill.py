"""Distil a video-language judge: the student learns the teacher's odds of yes against no.

The two stages follow LLaVA-MoD's dense ones: first the connector between vision and language alone, then the language
model with it. The student stays dense.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from ...errors import InputError
from ...extras import require
from ...models.training import TrainingJob, fit
from ...runs import atomic_folder, refuse_existing, write_json
from ...runs.store import Store, hash_files, hash_value
from .judge import Candidate
from .language import LanguageJudge, VideoLanguageModel

DISTILL_FORMAT = 1
_HELD_OUT_EVERY = 4
_CONNECTORS = ("connector", "multi_modal_projector", "merger")
_ATTENTION = r".*(text_model|language_model).*\.(q|k|v|o)_proj"


@dataclass(frozen=True)
class Lesson:
    """One question about one clip, and the teacher's log odds of yes."""

    path: Path
    question: str
    odds: float
    seconds: float


class _Mimicry(nn.Module):
    """KL(teacher || student) over the two answers."""

    def __init__(self, student: VideoLanguageModel, lessons: Sequence[Lesson], batch: int) -> None:
        super().__init__()
        self.network, self.student, self.lessons, self.batch = student.network, student, lessons, batch

    def forward(self, rng: np.random.Generator) -> Tensor:
        lessons = [self.lessons[index] for index in rng.integers(len(self.lessons), size=self.batch)]
        clips = [self.student.watch(each.path) for each in lessons]
        odds = self.student.log_odds(clips, [each.question for each in lessons])
        return divergence(torch.tensor([each.odds for each in lessons]).to(odds), odds)


def divergence(teacher: Tensor, student: Tensor) -> Tensor:
    """The mean KL divergence between yes-or-no answers, given as log odds (B,)."""
    cross_entropy = functional.binary_cross_entropy_with_logits
    return cross_entropy(student, teacher.sigmoid()) - cross_entropy(teacher, teacher.sigmoid())


def distill(
    teacher: LanguageJudge,
    student: VideoLanguageModel,
    candidates: Sequence[Candidate],
    out: Path,
    steps: int = 600,
    batch: int = 4,
    learning_rate: float = 1e-4,
    overwrite: bool = False,
) -> list[dict[str, Any]]:
    """Write the student to `out`/student, resumably. Returns the agreement and speed on every fourth clip, held out."""
    require("dpo", "peft")
    from peft import LoraConfig, get_peft_model

    if len(candidates) < _HELD_OUT_EVERY:
        raise InputError(f"{len(candidates)} clips are too few to hold any out; give at least {_HELD_OUT_EVERY}")
    refuse_existing([out / "student"], overwrite)
    connector = [value for name, value in student.network.named_parameters() if set(name.split(".")) & {*_CONNECTORS}]
    if not connector:
        raise InputError(f"{student.model} has no part named {' or '.join(_CONNECTORS)}; choose another student")
    lessons = [_lessons(teacher, each, Store(out / "teacher")) for each in tqdm(candidates, "teacher", mininterval=5)]
    # Clips are held out by content, so that a periodic order of the files cannot hold out a whole kind.
    order = np.argsort([hash_files(each.path) for each in candidates])
    held_out = [lesson for index in order[::_HELD_OUT_EVERY] for lesson in lessons[index]]
    taught = [lesson for index in np.delete(order, np.s_[::_HELD_OUT_EVERY]) for lesson in lessons[index]]
    rows = [{"judge": "teacher", "seconds": float(np.median([lesson.seconds for lesson in held_out]))}]
    rows += [{"judge": "each question's mean answer", **_agreement(held_out, _means(taught, held_out))}]
    rows.append({"judge": "student before", **_examine(student, held_out)})

    accelerator = Accelerator(mixed_precision="no" if student.network.dtype == torch.float32 else "bf16")
    settings = {"student": student.settings, "batch": batch, "rate": learning_rate}
    settings["lessons"] = hash_value([[each.question, each.odds] for each in taught])

    def train(name: str, count: int) -> None:
        for parameter in connector:
            parameter.requires_grad_(True).data = parameter.data.float()
        optimizer = torch.optim.AdamW([p for p in student.network.parameters() if p.requires_grad], learning_rate)
        job = TrainingJob(name, _Mimicry(student, taught, batch), [optimizer], count, settings=settings)
        fit(job, out / "checkpoints" / f"{name}.safetensors", accelerator)

    dtype = student.network.dtype
    train("connector", max(steps // 4, 1))
    torch.manual_seed(0)
    tuned = get_peft_model(student.network, LoraConfig(r=8, lora_alpha=32, target_modules=_ATTENTION))
    train("language", max(steps - steps // 4, 1))
    tuned.merge_and_unload().to(dtype).requires_grad_(False)
    rows.append({"judge": "student after", **_examine(student, held_out)})
    if accelerator.is_main_process:
        with atomic_folder(out / "student") as draft:
            student.network.save_pretrained(draft)
            student.processor.save_pretrained(draft)
        write_json(out / "distill.json", {"format": DISTILL_FORMAT, "held_out": len(held_out), "results": rows})
    return rows


def _lessons(teacher: LanguageJudge, candidate: Candidate, store: Store) -> list[Lesson]:
    key = hash_value([DISTILL_FORMAT, teacher.identity(candidate), hash_files(candidate.path)])[:32]
    questions = [question.text for question in teacher.questions_for(candidate.prompt)]
    if (record := store.result(key)) is None:
        with store.writing(key) as (_, record):
            record["answers"] = [_timed_answer(teacher.viewer, candidate.path, question) for question in questions]
    return [Lesson(candidate.path, text, *answer) for text, answer in zip(questions, record["answers"], strict=True)]


@torch.no_grad()
def _timed_answer(viewer: VideoLanguageModel, path: Path, question: str) -> tuple[float, float]:
    """The log odds, and the seconds that they took: of the processor, which other work cannot distort, on a CPU."""
    frames, alone = viewer.watch(path), viewer.network.device.type == "cpu" and torch.get_num_threads() == 1
    clock = time.process_time if alone else time.perf_counter
    started = clock()
    return viewer.log_odds([frames], [question]).item(), clock() - started


def _examine(student: VideoLanguageModel, lessons: Sequence[Lesson]) -> dict[str, float]:
    odds, seconds = np.transpose([_timed_answer(student, each.path, each.question) for each in lessons])
    return _agreement(lessons, odds) | {"seconds": float(np.median(seconds))}


def _means(taught: Sequence[Lesson], held_out: Sequence[Lesson]) -> np.ndarray:
    """What a student that never looked at the clip could answer."""
    same = [[each for each in taught if each.question == lesson.question] or taught for lesson in held_out]
    return np.array([np.mean([each.odds for each in lessons]) for lessons in same])


def _agreement(lessons: Sequence[Lesson], odds: np.ndarray) -> dict[str, float]:
    teacher = np.array([lesson.odds for lesson in lessons])
    return {
        "agreement": float(np.mean((teacher > 0) == (odds > 0))),
        "divergence": divergence(torch.from_numpy(teacher), torch.from_numpy(odds)).item(),
    }
