"""Preference pairs: each group's best clip against its worst, with a weight."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..report import write_csv
from ..runs import write_json
from ..runs.store import hash_files
from .generator import Generator
from .plots import write_histograms
from .reward import Candidate, PhysicsRM, Reward, RewardSettings
from .settings import Weighting
from .weights import pair_weights

PAIRS_FORMAT = 1
PAIRS, SCORES, HISTOGRAMS = "pairs.json", "scores.csv", "histograms.png"


@dataclass(frozen=True)
class Pair:
    group: str
    prompt: str
    winner: Path
    loser: Path
    weight: float
    others: Sequence[Path]  # the rest of the group
    scene: str | None
    sha256: Sequence[str]  # of the winner, the loser and the others, when they were scored


@dataclass(frozen=True)
class PairSet:
    """What training needs: the pairs, the model that they are for, and the reward that ranked them."""

    folder: Path
    pairs: list[Pair]
    generator: Generator
    reward: RewardSettings
    seen: list[str]  # the fingerprints of the sources
    summary: dict[str, Any]


def best_and_worst(candidates: Sequence[Candidate], rewards: Sequence[Reward], reward: PhysicsRM) -> list[int]:
    """The winner's and the loser's index; none if the group is tied. DINOv2 sees only clips that share an end."""
    scores = {index: each.physcore for index, each in enumerate(rewards) if each.physcore is not None}
    if len(set(scores.values())) < 2:
        return []
    chosen = []
    for end in (max, min):
        tied = [index for index, score in scores.items() if score == end(scores.values())]
        if len(tied) > 1 and reward.form == "ties":
            filled = reward.with_subject([candidates[index] for index in tied], [rewards[index] for index in tied])
            tied = [end(zip((each.subject or 0.0 for each in filled), tied, strict=True))[1]]
        chosen.append(tied[0])
    return chosen


def make_pairs(
    groups: Mapping[str, Sequence[Candidate]],
    reward: PhysicsRM,
    weighting: Weighting,
    out: Path,
    about: Mapping[str, Any],
) -> PairSet:
    """Score the groups, and write the pairs, every score and the histograms. `about` joins the record."""
    flat = reward(list(chain.from_iterable(groups.values())))
    rest, rows, found = iter(flat), [], []
    for name, candidates in groups.items():
        rewards = list(islice(rest, len(candidates)))
        ends = best_and_worst(candidates, rewards, reward)
        roles = dict(zip(ends, ("winner", "loser"), strict=False))
        for index, (each, result) in enumerate(zip(candidates, rewards, strict=True)):
            row = {"video": _relative(each.path, out), "group": name, "prompt": each.prompt, "scene": _scene(each, out)}
            rows.append(row | {"role": roles.get(index)} | result.to_row())
        if ends:
            others = [index for index, each in enumerate(rewards) if index not in ends and not each.error]
            found.append((name, [candidates[index] for index in ends + others], [rewards[index] for index in ends]))
    errors = [each.error for each in flat if each.error]
    if not found:
        cause = errors[0] if errors else "each needs two clips whose scores differ"
        raise InputError(f"none of the {len(groups)} groups gives a pair: {cause}")
    scores = np.array([each.physcore for each in flat if each.physcore is not None])
    winners, losers = np.array([[each.physcore for each in rewards] for _, _, rewards in found], float).T
    weights = pair_weights(scores, winners, losers, weighting)
    pairs = [
        {
            "group": name,
            "prompt": clips[0].prompt,
            "weight": weight,
            "sha256": [hash_files(each.path) for each in clips],
        }
        | {"winner": _relative(clips[0].path, out), "loser": _relative(clips[1].path, out)}
        | {"others": [_relative(each.path, out) for each in clips[2:]], "scene": _scene(clips[0], out)}
        for (name, clips, _), weight in zip(found, weights, strict=True)
    ]
    sides = {role: _means([row for row in rows if row["role"] == role]) for role in ("winner", "loser")}
    summary = {"groups": len(groups), "dropped": len(groups) - len(found), "errors": errors, "sides": sides}
    record = {"format": PAIRS_FORMAT, **about, "weighting": asdict(weighting), "summary": summary, "pairs": pairs}
    write_json(out / PAIRS, record)
    write_csv(out / SCORES, rows)
    write_histograms(out / HISTOGRAMS, scores, winners - losers, weights)
    return read_pairs(out)


def read_pairs(folder: Path) -> PairSet:
    try:
        record = json.loads((folder / PAIRS).read_bytes())
        if record["format"] == PAIRS_FORMAT:
            pairs = [_located(Pair(**pair), folder) for pair in record["pairs"]]
            parts = Generator(**record["generator"]), RewardSettings(**record["reward"])
            return PairSet(folder, pairs, *parts, record["seen"], record["summary"])
    except FileNotFoundError, NotADirectoryError:
        raise InputError(f"{folder} has no {PAIRS}; give the folder that 'physcorr dpo pairs' wrote") from None
    except ValueError, KeyError, TypeError:
        pass
    raise InputError(f"{folder / PAIRS} is not a list of pairs of format {PAIRS_FORMAT}; make the pairs again")


def _located(pair: Pair, folder: Path) -> Pair:
    winner, loser, *others = (folder / path for path in (pair.winner, pair.loser, *pair.others))
    scene = pair.scene if pair.scene in (None, "billiards") else str(folder / str(pair.scene))
    return replace(pair, winner=winner, loser=loser, others=others, scene=scene)


def _scene(candidate: Candidate, folder: Path) -> str | None:
    return candidate.scene if candidate.scene in (None, "billiards") else _relative(str(candidate.scene), folder)


def _relative(path: str | Path, folder: Path) -> str:
    """So that the folder can be moved with its clips."""
    return Path(os.path.relpath(Path(path).resolve(), folder.resolve())).as_posix()


def _means(rows: Sequence[Mapping[str, Any]]) -> dict[str, float]:
    means = {}
    for name in ("physcore", "subject", "mechanics", "rollout_5", "speed_ratio", "scorable", "collisions"):
        if values := [row[name] for row in rows if row.get(name) is not None]:
            means[name] = float(np.mean(values))
    return means
