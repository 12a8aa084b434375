"""Before against after: the same fresh cases and noise, without and with a LoRA."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..eval import Difference, scorable_transitions
from ..eval.scoring import worst_ranking_error
from ..experiments.sweep.analysis import RANKED, Comparison, Measures, Pair, describe_difference
from ..inference import rollout
from ..report import format_value, write_csv
from ..report.page import Page, Showing, write_page
from ..runs import claim, write_json
from ..runs.store import hash_value
from ..sim import load_scene
from .generator import Generator, sample_groups
from .provenance import seen_by
from .records import refuse_other_results
from .reward import Candidate, Reward, RewardSettings, RolloutJudge
from .settings import Draws
from .sources import Source

EVALUATION_FORMAT = 1
RECORD, TABLE, PAGE = "evaluation.json", "results.csv", "index.html"
BOTH_VALID = "rollout_5_valid_in_both"
_MEASURES = ("rollout_5", BOTH_VALID, "rollout_1", "valid", "speed_ratio", "collisions", RANKED, "lawful")
_PARTS = ("physcore", "subject", "mechanics")
_NOTE = (
    "change is after less before, over cases, with a 95% interval from low to high. valid is the scorable share of "
    "transitions, and lawful the share of clips with that verdict. "
    "PhyScore and its parts are better when higher, and errors when lower."
)


@dataclass(frozen=True)
class Evaluation:
    table: list[dict[str, Any]]  # a row for each measure
    findings: list[str]
    errors: list[str]  # of the clips that could not be scored


def evaluate(
    generator: Generator,
    settings: RewardSettings,
    sources: Sequence[Source],
    out: Path,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> Evaluation:
    """Sample what `out` lacks, and write the table of cases, the summary and the page."""
    if generator.lora is None:
        raise InputError("there is nothing to compare; name the tuned weights with --lora")
    seen = seen_by(generator.lora)
    if stale := [source.name for source in sources if source.fingerprint in seen]:
        raise InputError(f"the LoRA has seen {len(stale)} of these cases, such as '{stale[0]}'; choose fresh ones")
    reward = settings.build(out / "cache", workers, scheduler)
    identity = hash_value([generator.identity, asdict(settings), [[each.name, each.seed] for each in sources]])
    with claim(out):
        refuse_other_results(out / RECORD, identity, [out / TABLE, out / PAGE], overwrite)
        # The tuned model first: its LoRA is what may fail to load.
        after, before = (
            [clips[0] for clips in sample_groups(arm, sources, Draws(1), out / "samples", workers, scheduler).values()]
            for arm in (generator, replace(generator, lora=None))
        )
        rewards = reward(after + before)
        pairs, showings, errors = [], [], [each.error for each in rewards if each.error]
        for index, source in enumerate(sources):
            clips, results = (after[index], before[index]), rewards[index :: len(sources)]
            if not any(each.error for each in results):
                pairs.append(Pair(source.name, *_measures(clips, results, reward.judge)))
                showings.append(_showing(pairs[-1], *clips))
        if not pairs:
            raise InputError(f"no case could be scored both before and after: {errors[0]}")
        comparison = Comparison("the LoRA", pairs, len(sources) - len(pairs))
        result = Evaluation(_table(comparison), _findings(comparison), errors)
        about = {"format": EVALUATION_FORMAT, "identity": identity, "cases": len(pairs), "hashes": generator.hashes}
        write_json(out / RECORD, about | asdict(result))
        write_csv(
            out / TABLE, [{"case": at.case} | _named("before", at.control) | _named("after", at.run) for at in pairs]
        )
        notes = [_NOTE, *(f"SHA-256 of the {name}: {value}." for name, value in generator.hashes.items() if value)]
        write_page(
            out / PAGE, Page("Before and after", result.findings, {"Measures": result.table}, showings, notes=notes)
        )
    return result


def errors_valid_in_both(judge: RolloutJudge, clips: Sequence[Candidate]) -> Sequence[float | None]:
    """Each clip's rollout-5 over the ball-frames that are scorable in both, so that lost balls cannot lower it."""
    first, second = sims = [judge.track(clip) for clip in clips]
    if first.centers.shape != second.centers.shape:
        return None, None
    shared = scorable_transitions(first, 5) & scorable_transitions(second, 5)
    shared[: first.scene.context] = False
    distances = [Difference.from_simulations(sim, rollout(sim, 5)).distances[shared] for sim in sims]
    return [float(each.mean()) if each.size else None for each in distances]


def _measures(clips: Sequence[Candidate], rewards: Sequence[Reward], judge: object) -> list[Measures]:
    rows = [each.to_row() for each in rewards]
    if isinstance(judge, RolloutJudge) and "verdict" in rows[0]:
        tracked = all(row["transitions"] for row in rows)
        for row, error in zip(rows, errors_valid_in_both(judge, clips) if tracked else (None, None), strict=True):
            row |= {BOTH_VALID: error, "valid": (row["scorable"] or 0) / (row["transitions"] or 1)}
            row |= {"lawful": float(row["verdict"] == "lawful")}
            # Errors under laws that were fitted to each clip cannot be compared.
            scene = judge.scene_of(clips[0])
            row[RANKED] = scene and (row[RANKED] if row["transitions"] else worst_ranking_error(load_scene(scene)))
    return [{name: row.get(name) for name in (*_MEASURES, *_PARTS)} for row in rows]


def _table(comparison: Comparison) -> list[dict[str, Any]]:
    rows = []
    for name in (name for name in (*_MEASURES, *_PARTS) if comparison.by_case(name)):
        (after, before), change = comparison.means(name), comparison.difference(name)
        row = {"measure": name, "before": before, "after": after, "change": change.mean, "low": change.low}
        rows.append(row | {"high": change.high, "relative": f"{change.mean / before:+.1%}" if before else None})
    return rows


def _findings(comparison: Comparison) -> list[str]:
    if comparison.by_case(RANKED):
        measure, finding = RANKED, "; it ".join([comparison.finding(), *comparison.marks()])
    else:
        measure, finding = "physcore", comparison.finding("physcore")
        finding = {"better": "worse", "worse": "better"}.get(finding, finding)  # a sweep's measures are errors
    lines = [f"Verdict on the LoRA, over {comparison.cases} fresh cases: {finding}."]
    if comparison.cases > 1:
        lines.append(f"{describe_difference(comparison, measure)}.")
    if comparison.lacking:
        lines.append(f"{comparison.lacking} more cases have a clip that could not be scored, and are in no mean.")
    return lines


def _showing(pair: Pair, after: Candidate, before: Candidate) -> Showing:
    shown = [name for name in ("rollout_5", "valid", "speed_ratio", "physcore") if pair.run[name] is not None]
    lines = [
        f"{arm}: " + ", ".join(f"{name} {format_value(measures[name])}" for name in shown)
        for arm, measures in (("before", pair.control), ("after", pair.run))
    ]
    return Showing(pair.case, {"before": before.path, "after": after.path}, lines=lines)


def _named(arm: str, measures: Measures) -> dict[str, Any]:
    return {f"{arm}_{name}": value for name, value in measures.items()}
