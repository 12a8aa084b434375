"""PhysicsRM: subject consistency and a mechanics judge, batched and cached."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ...errors import InputError
from ...runs import run_all
from ...runs.store import Store, hash_files, hash_value
from ...video import open_clip
from ..defaults import FORMS
from .calibration import Calibration
from .judge import Candidate, Judge, Verdict
from .rollout import RolloutJudge
from .subject import SubjectConsistency

_CACHE_FORMAT = 1


@dataclass(frozen=True)
class Reward:
    """One clip's PhyScore and its parts; a part that was not needed is None. With an `error`, all are."""

    physcore: float | None = None
    subject: float | None = None  # the raw cosine
    mechanics: float | None = None
    verdict: Verdict | None = None
    error: str | None = None

    def to_row(self) -> dict[str, Any]:
        row = {"physcore": self.physcore, "subject": self.subject, "mechanics": self.mechanics}
        if self.verdict:
            row |= {"first_passed": self.verdict.first, "second_passed": self.verdict.second, **self.verdict.details}
        return row if self.error is None else {"error": self.error}


@dataclass(frozen=True)
class PhysicsRM:
    """`form` is one of `FORMS`: by default "ties" under a judge of ball clips, and "mix" under any other."""

    judge: Judge = field(default_factory=RolloutJudge)
    subject: SubjectConsistency = field(default_factory=SubjectConsistency)
    calibration: Calibration = field(default_factory=Calibration)
    form: str = ""
    graded: bool = True  # or else mechanics is 0, 0.5 or 1
    cache: Path | None = None
    batch: int = 8
    workers: int | None = 1
    scheduler: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "form", self.form or ("ties" if self.judge.about_balls else "mix"))
        if self.form not in FORMS:
            raise InputError(f"there is no form '{self.form}'; choose one of {', '.join(FORMS)}")

    def __call__(self, videos: Any, with_subject: bool = False, prompts: Sequence[str] | None = None) -> Any:
        """One finite PhyScore for each of a batch of tensors, arrays or paths, as an array (B,).

        Each clip is anything that `open_clip` takes; one with no ball gets the lowest mechanics. Only the language
        judge reads `prompts`. A batch of `Candidate`s gives `rewards` instead.

            advantages = PhysicsRM()(pipe(prompts, output_type="pt").frames) - baseline
        """
        if isinstance(videos, str | os.PathLike) or getattr(videos, "ndim", 5) != 5:
            raise InputError("the reward takes a batch: a list of clips, or an array with five axes; give [clip]")
        videos = list(videos)
        if all(isinstance(video, Candidate) for video in videos):
            return self.rewards(videos, with_subject)
        if prompts is not None and len(prompts) != len(videos):
            raise InputError(f"there are {len(prompts)} prompts for {len(videos)} clips; give one for each")
        with TemporaryDirectory() as folder:
            paths = [_as_file(video, Path(folder, f"clip-{number}.npy")) for number, video in enumerate(videos)]
            rewards = self.rewards(list(map(Candidate, paths, prompts or [""] * len(paths), strict=True)))
        for error in filter(None, (reward.error for reward in rewards)):
            raise InputError(error.removeprefix(folder + os.sep))
        return np.array([reward.physcore for reward in rewards])

    def rewards(self, candidates: Sequence[Candidate], with_subject: bool = False) -> list[Reward]:
        """Each clip's PhyScore and its parts. DINOv2 runs only if it can change a PhyScore, or `with_subject`."""
        rewards = [Reward()] * len(candidates) if self.form == "subject" else self._judged(candidates)
        if with_subject or self.form != "ties":
            rewards = self.with_subject(candidates, rewards)
        return [each if each.error else replace(each, physcore=self._physcore(each)) for each in rewards]

    def prepare(self, prompts: Iterable[str]) -> None:
        """Meet now whatever would stop the scoring of these prompts' clips: a question or a model that is lacking."""
        if self.form != "subject":
            self.judge.prepare(prompts)

    def with_subject(self, candidates: Sequence[Candidate], rewards: Sequence[Reward]) -> list[Reward]:
        """The same rewards with their subject consistency filled in."""
        sound = [candidate for candidate, reward in zip(candidates, rewards, strict=True) if not reward.error]
        found = iter(self._cached(self.subject, lambda _: self.subject.settings, sound, parallel=False))
        filled = []
        for reward in rewards:
            part: dict[str, Any] = {"error": reward.error} if reward.error else next(found)
            filled.append(Reward(**part) if "error" in part else replace(reward, subject=part["value"]))
        return filled

    def _judged(self, candidates: Sequence[Candidate]) -> list[Reward]:
        rewards = []
        for part in self._cached(partial(_verdicts, self.judge), self.judge.identity, candidates, self.judge.parallel):
            if "error" in part:
                rewards.append(Reward(**part))
            else:
                verdict = Verdict(**part["value"])
                rewards.append(Reward(mechanics=verdict.grade if self.graded else verdict.steps, verdict=verdict))
        return rewards

    def _physcore(self, reward: Reward) -> float:
        return float(self.calibration.physcore(self.form, reward.subject or 0, reward.mechanics or 0))

    def _cached(
        self, part: Callable, identity: Callable[[Candidate], Any], candidates: Sequence[Candidate], parallel: bool
    ) -> list[dict[str, Any]]:
        """{"value": ...} or {"error": ...} for each clip. Each batch is filed as it ends; errors never are."""
        store = Store(self.cache) if self.cache else None
        keys = [hash_value([_CACHE_FORMAT, identity(each), hash_files(each.path)])[:32] for each in candidates]
        found = {key: result for key in keys if store and (result := store.result(key))}
        pending = list({key: each for key, each in zip(keys, candidates, strict=True) if key not in found}.items())
        batches = [dict(pending[start : start + self.batch]) for start in range(0, len(pending), self.batch)]
        where: dict[str, Any] = {"workers": self.workers, "scheduler": self.scheduler} if parallel else {"workers": 1}
        for outcome in run_all(partial(_run_batch, part), batches, start_here=True, unit="batch", **where):
            if outcome.error is not None:
                raise InputError(outcome.error)
            for key, result in zip(outcome.item, outcome.value, strict=True):
                found[key] = result
                if store and "value" in result:
                    with store.writing(key) as (_, record):
                        record |= result
        return [found[key] for key in keys]


def _as_file(video: Any, spare: Path) -> Path:
    """Workers and the cache take files."""
    clip = open_clip(video)
    if isinstance(video, str | os.PathLike):
        return Path(video)
    np.save(spare, clip.read())
    return spare


def _verdicts(judge: Judge, candidates: Sequence[Candidate]) -> list[dict[str, Any]]:
    return list(map(asdict, judge(candidates)))


def _run_batch(part: Callable, batch: dict[str, Candidate]) -> list[dict[str, Any]]:
    """A bad clip costs only its own result. A fault that names no clip, such as a missing model, stops the run."""
    try:
        return [{"value": value} for value in part(list(batch.values()))]
    except InputError as error:
        if not any(str(candidate.path) in str(error) for candidate in batch.values()):
            raise
        if len(batch) == 1:
            return [{"error": str(error)}]
        return [result for key, candidate in batch.items() for result in _run_batch(part, {key: candidate})]
