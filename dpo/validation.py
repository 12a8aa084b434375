"""How well the model samples, while it is being trained."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from accelerate import Accelerator

from ..models import Adapter
from .generator import Generator, candidates_in
from .pairs import Pair
from .reward import PhysicsRM
from .sampler import write_samples
from .settings import Draws
from .sources import Source, simulated_sources

_FIRST_SEED = 1 << 31  # apart from every case that pairs or an evaluation take by default
_MOST_HELD_OUT = 0.25
_LOGGED = ("rollout_5", "speed_ratio")


def hold_out(
    adapter: Adapter, pairs: Sequence[Pair], count: int, continued: bool
) -> tuple[Sequence[Pair], list[Source]]:
    """The pairs to train on, and the cases to validate on: new ones where the model has a world that can be simulated,
    and otherwise those of some pairs. `continued` is whether the pairs' clips began from a context.
    """
    if adapter.scene:
        return pairs, simulated_sources(_FIRST_SEED, count)
    count = min(count, int(_MOST_HELD_OUT * len(pairs)))
    held = [pairs[index * len(pairs) // count] for index in range(count)]
    sources = [
        Source(pair.group, _FIRST_SEED + index, pair.prompt, pair.winner if continued else None)
        for index, pair in enumerate(held)
    ]
    return [pair for pair in pairs if pair not in held], sources


@dataclass(frozen=True)
class Validation:
    """One sample of each case, always from the same noise, shared out among the processes."""

    adapter: Adapter
    generator: Generator
    reward: PhysicsRM
    sources: Sequence[Source]
    accelerator: Accelerator

    def __call__(self) -> dict[str, float]:
        mine, candidates = self.sources[self.accelerator.process_index :: self.accelerator.num_processes], []
        with TemporaryDirectory() as scratch:
            for index, source in enumerate(mine):
                folder = Path(scratch, str(index))
                record = write_samples(self.adapter, self.generator, source, Draws(samples=1), folder)
                candidates += candidates_in(folder, record)
            rows = [each.to_row() for each in self.reward(candidates)]
        # A clip that cannot be scored counts as 0.
        names = ("physcore", *(_LOGGED if self.reward.judge.about_balls and self.reward.form != "subject" else ()))
        sums = torch.tensor([sum(row.get(name) or 0.0 for row in rows) for name in names], dtype=torch.float64)
        means = self.accelerator.reduce(sums.to(self.accelerator.device), "sum") / len(self.sources)
        return {"error": -means[0].item(), **dict(zip(names, means.tolist(), strict=True))}
