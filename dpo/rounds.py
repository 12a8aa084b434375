"""The stages joined: sources to pairs, and rounds of pairs and training."""

import gc
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ..runs import claim
from ..runs.store import hash_files, hash_value
from .generator import Generator, sample_groups
from .listing import group_candidates
from .pairs import HISTOGRAMS, PAIRS, SCORES, PairSet, make_pairs
from .records import refuse_other_results
from .reward import Candidate, RewardSettings
from .settings import Recipe
from .sources import Source

_MAYBE_PATHS = (
    "model",
    "vae",
    "lora",
    "scene",
    "calibration",
    "questions",
    "subject_model",
    "judge_model",
    "writer_model",
)


@dataclass(frozen=True)
class Round:
    pairs: PairSet
    lora: Path
    record: dict[str, Any]  # of its training


@dataclass(frozen=True)
class Tuning:
    """A model, the reward to tune it for, and how."""

    generator: Generator
    reward: RewardSettings
    recipe: Recipe
    workers: int | None = None
    scheduler: str | None = None
    overwrite: bool = False

    def sampled_pairs(self, sources: Sequence[Source], out: Path) -> PairSet:
        """Pairs of the model's own clips; those that `out` holds are not sampled again."""
        generator = self.generator
        if not any(source.clip or source.simulated for source in sources):
            generator = replace(generator, context=0)
        made_of = [generator.identity, asdict(self.recipe.draws), [[each.fingerprint, each.prompt] for each in sources]]
        with claim(out):
            about = self._about(generator, made_of, out) | {"seen": [source.fingerprint for source in sources]}
            reward = self.reward.build(out / "cache", self.workers, self.scheduler)
            reward.prepare(source.prompt for source in sources)
            groups = sample_groups(generator, sources, self.recipe.draws, out / "samples", self.workers, self.scheduler)
            about["hard"] = [source.name for source in sources if source.hard]
            return make_pairs(groups, reward, self.recipe.weighting, out, about)

    def given_pairs(self, clips: Path, out: Path) -> PairSet:
        """Pairs of clips that already exist: a folder with a subfolder for each group, or a CSV file."""
        groups = group_candidates(clips)
        prompts = {members[0].prompt for members in groups.values()} - {""}
        generator = self.generator
        if generator.context is None and prompts and generator.reads_text:
            generator = replace(generator, context=0)
        with claim(out):
            about = self._about(generator, [generator.identity, _contents(groups)], out)
            about["seen"] = [Source(prompt, 0, prompt).fingerprint for prompt in sorted(prompts)]
            reward = self.reward.build(out / "cache", self.workers, self.scheduler)
            return make_pairs(groups, reward, self.recipe.weighting, out, about)

    def rounds(self, sources: Sequence[Sequence[Source]], out: Path) -> list[Round]:
        """Run a round on each list of sources."""
        from .trainer import CHECKPOINT, train

        tuning, done = self, []
        for number, some in enumerate(sources, 1):
            folder = out / f"round-{number}"
            if (folder / CHECKPOINT).exists() or (folder / "lora").exists():
                tuning = replace(tuning, overwrite=False)  # weights were trained on the pairs that are there
            pairs = tuning.sampled_pairs(some, folder / "pairs")
            training = replace(self.recipe.training, seed=self.recipe.training.seed + number - 1)
            # Only the last round validates: an early one's gain is too small to tell from chance.
            record = train(pairs, training if number == len(sources) else replace(training, validation_cases=0), folder)
            gc.collect()  # Accelerate leaves cycles on the model, and the next round loads another
            done.append(Round(pairs, folder / "lora", record))
            tuning = replace(self, generator=replace(self.generator, lora=str(folder / "lora")))
        return done

    def _about(self, generator: Generator, made_of: Any, out: Path) -> dict[str, Any]:
        identity = hash_value([made_of, asdict(self.reward), asdict(self.recipe.weighting)])
        refuse_other_results(out / PAIRS, identity, [out / SCORES, out / HISTOGRAMS], self.overwrite)
        return {"identity": identity, "generator": _anchored(generator), "reward": _anchored(self.reward)}


def _contents(groups: Mapping[str, Sequence[Candidate]]) -> Any:
    return {name: [[hash_files(each.path), each.prompt] for each in members] for name, members in groups.items()}


def _anchored(settings: Generator | RewardSettings) -> dict[str, Any]:
    """The settings with whole paths, for a later command that starts elsewhere."""
    return {
        name: str(Path(value).absolute())
        if name in _MAYBE_PATHS and value and value != "billiards" and Path(value).exists()
        else value
        for name, value in asdict(settings).items()
    }
