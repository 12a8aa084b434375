"""What each action of `physcorr dpo` does. Apart from its flags, so that `--help` loads nothing."""

import argparse
import shlex
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..dpo import SHIPPED_LORA
from ..dpo.evaluation import PAGE, evaluate
from ..dpo.generator import Generator
from ..dpo.pairs import PairSet, read_pairs
from ..dpo.reward import RewardSettings
from ..dpo.rounds import Round, Tuning
from ..dpo.settings import RECIPES, Recipe
from ..dpo.sources import Source
from ..dpo.vbench import write_vbench
from ..errors import InputError
from ..extras import require
from ..report import format_table
from ..runs import claim
from .actions import filled
from .dpo_cases import fresh_sources, from_prompts, training_sources
from .dpo_options import FIRST_FRESH_CASE


def _pairs(args: argparse.Namespace) -> int:
    recipe = ["--recipe", args.recipe] if args.recipe else []
    if args.clips:
        sampling = (
            "prompts",
            "hard_prompts",
            "contexts",
            "simulated",
            "cases",
            "samples",
            "shared_noise",
            "pair_steps",
            "guided",
        )
        for flag in filter(vars(args).get, sampling):
            raise InputError(f"--clips samples nothing; drop --{flag.replace('_', '-')}")
        args.recipe = args.recipe or "paper"
        pairs = _tuning(args, "rollout").given_pairs(args.clips, args.out)
    else:
        tuning = _tuning(args)
        pairs = tuning.sampled_pairs(training_sources(args, tuning.generator, tuning.recipe.cases), args.out)
    status = _show_pairs(pairs)
    print("\ntrain on them: physcorr dpo train", shlex.join([str(args.out), *recipe]))
    return status


def _train(args: argparse.Namespace) -> None:
    pairs = read_pairs(args.pairs)
    generator = filled(pairs.generator, argparse.Namespace(**vars(args) | {"steps": None}))
    training = _recipe(args, generator, pairs.reward).training

    from accelerate import PartialState

    from ..dpo.trainer import train

    record = train(pairs, training, args.out, generator)
    if PartialState().is_main_process:
        _show_training(record, args.out / "lora")


def _evaluate(args: argparse.Namespace) -> int:
    generator, reward = _chosen(args)
    if args.vbench:
        if not args.prompts:
            raise InputError("--vbench needs that benchmark's prompt lists; name them with --prompts")
        options = args.samples, args.workers, args.scheduler, args.overwrite
        print(*write_vbench(generator, args.prompts, args.vbench, args.out, *options), sep="\n")
        return 0
    if args.samples:
        raise InputError("--samples goes with --vbench; for a narrower interval, raise --cases")
    if not (generator.model or generator.lora):
        generator = replace(generator, lora=str(SHIPPED_LORA))
    return _compare(args, generator, reward, fresh_sources(args, generator), args.out)


def _run(args: argparse.Namespace) -> int:
    require("dpo", "peft")
    tuning = _tuning(args)
    generator, recipe = tuning.generator, tuning.recipe
    sources = [training_sources(args, generator, recipe.cases, turn) for turn in range(recipe.rounds)]
    other = {
        "prompts": None,
        "hard_prompts": None,
        "first_case": FIRST_FRESH_CASE,
        "cases": None if args.contexts else args.fresh_cases,
    }
    seen = {source.fingerprint for some in sources for source in some}
    fresh = [
        each
        for each in fresh_sources(argparse.Namespace(**vars(args) | other), generator)
        if each.fingerprint not in seen
    ]
    if not fresh:
        raise InputError("the pairs would use every case, and leave none to evaluate on; lower --cases")
    with claim(args.out):  # else a second run could take a stage from under this one
        rounds = tuning.rounds(sources, args.out)
        print(format_table([_round_row(number, each) for number, each in enumerate(rounds, 1)]))
        _show_training(rounds[-1].record, rounds[-1].lora)
        print()
        status = _show_errors([error for each in rounds for error in each.pairs.summary["errors"]])
        tuned = replace(generator, lora=str(rounds[-1].lora))
        return status | _compare(args, tuned, tuning.reward, fresh[: args.fresh_cases], args.out / "evaluation")


def _chosen(args: argparse.Namespace, default_judge: str | None = None) -> tuple[Generator, RewardSettings]:
    generator = filled(Generator(), args)
    judge = default_judge or ("language" if from_prompts(args, generator) else "rollout")
    reward = filled(RewardSettings(), args).settled(judge)
    return replace(generator, tracked=reward.judge == "rollout"), reward


def _recipe(args: argparse.Namespace, generator: Generator, reward: RewardSettings) -> Recipe:
    recipe = filled(RECIPES[args.recipe or ("built-in" if generator.built_in else "paper")], args)
    recipe = replace(recipe, training=replace(recipe.training, local=recipe.training.local and reward.by_rollout))
    return replace(recipe, **{part: filled(getattr(recipe, part), args) for part in ("draws", "weighting", "training")})


def _tuning(args: argparse.Namespace, default_judge: str | None = None) -> Tuning:
    generator, reward = _chosen(args, default_judge)
    recipe = _recipe(args, generator, reward)
    return Tuning(generator, reward, recipe, args.workers, args.scheduler, args.overwrite)


def _compare(
    args: argparse.Namespace, generator: Generator, reward: RewardSettings, sources: Sequence[Source], out: Path
) -> int:
    result = evaluate(generator, reward, sources, out, args.workers, args.scheduler, args.overwrite)
    print(format_table(result.table), "", *result.findings, "", f"page: {out / PAGE}", sep="\n")
    return _show_errors(result.errors)


def _round_row(number: int, done: Round) -> dict[str, Any]:
    row: dict[str, Any] = {"round": number, "pairs": len(done.pairs.pairs)}
    sides = done.pairs.summary["sides"]
    for name in ("physcore", "rollout_5", "speed_ratio"):
        row |= {f"{role} {name}": means[name] for role, means in sides.items() if name in means}
    return row


def _show_pairs(pairs: PairSet) -> int:
    summary = pairs.summary
    print(f"{len(pairs.pairs)} pairs from {summary['groups']} groups; {summary['dropped']} tied or lone ones dropped")
    print(format_table([{"mean of": f"{role}s", **means} for role, means in summary["sides"].items()]))
    return _show_errors(summary["errors"])


def _show_training(record: dict[str, Any], lora: Path) -> None:
    if kept := record["kept"]:
        rows = [{name: value for name, value in row.items() if name != "error"} for row in record["validation"]]
        print(f"validation:\n{format_table(rows)}")
        unchanged = ": no checkpoint did better than the start" if kept["step"] == 0 else ""
        print(f"kept the weights of step {kept['step']}{unchanged}")
    else:
        print("kept the last step's weights, since there were no validation cases")
    print(f"LoRA: {lora}")


def _show_errors(errors: Sequence[str]) -> int:
    for error in errors:
        print(f"physcorr: error: {error}", file=sys.stderr)
    return int(bool(errors))


ACTIONS: dict[str, Callable[[argparse.Namespace], int | None]] = {
    "pairs": _pairs,
    "train": _train,
    "evaluate": _evaluate,
    "run": _run,
}
