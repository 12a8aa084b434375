"""The cases that the flags of `physcorr dpo` choose."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from ..dpo.generator import Generator
from ..dpo.sources import (
    PROMPTS,
    SEEDS_PER_CASE,
    Source,
    clip_sources,
    hardest_mixed,
    mix,
    prompt_sources,
    simulated_sources,
)
from ..errors import InputError
from .dpo_options import FRESH_CASES


def from_prompts(args: argparse.Namespace, generator: Generator) -> bool:
    listed = args.prompts or getattr(args, "hard_prompts", None)
    if listed and (args.contexts or args.simulated):
        raise InputError("--hard-prompts goes with --prompts, not with clips; drop it")
    if listed and not generator.reads_text:
        raise InputError("this model has no text encoder; drop the prompts, or choose another with --model")
    chosen = bool(listed) or (generator.reads_text and not (args.contexts or args.simulated))
    if chosen and (args.prompt or args.context):
        raise InputError("--prompt and --context go with --contexts or --simulated; give prompt lists with --prompts")
    if not chosen and args.context == 0:
        raise InputError("--context 0 would use nothing of the cases; drop it")
    return chosen


def training_sources(args: argparse.Namespace, generator: Generator, count: int, turn: int = 0) -> list[Source]:
    """Hard and random at 1:2. Simulated cases are new in each `turn`."""
    if args.contexts:
        sources = clip_sources(args.contexts, args.prompt or "")
        return hardest_mixed(sources, count, args.scene) if generator.tracked else mix([], sources, count)
    if not from_prompts(args, generator):
        pool = SEEDS_PER_CASE * count
        return hardest_mixed(simulated_sources(args.first_case + turn * pool, pool, args.prompt or ""), count)
    hard = _listed([args.hard_prompts] if args.hard_prompts else [] if args.prompts else [PROMPTS / "hard.txt"])
    others = _listed(args.prompts or [PROMPTS / "random.txt"])
    return mix(hard, [each for each in others if each not in hard], count)


def fresh_sources(args: argparse.Namespace, generator: Generator) -> list[Source]:
    if args.contexts:
        return clip_sources(args.contexts, args.prompt or "")[: args.cases]
    if from_prompts(args, generator):
        return _listed(args.prompts or [PROMPTS / "held-out.txt"])[: args.cases]
    return simulated_sources(args.first_case, args.cases or FRESH_CASES, args.prompt or "")


def _listed(paths: Sequence[Path]) -> list[Source]:
    return list(dict.fromkeys(source for path in paths for source in prompt_sources(path)))
