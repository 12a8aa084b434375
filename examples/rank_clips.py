"""Rank a true clip and five broken copies with PhysicsRM's default reward, which needs no pretrained model."""

from pathlib import Path

from physcorr.dpo.reward import Candidate, PhysicsRM
from physcorr.dpo.reward.faults import write_planted

clips = [Candidate(path) for path in write_planted(Path("physcorr-out/planted"), seed=0)]
rewards = PhysicsRM()(clips)
for clip, reward in sorted(zip(clips, rewards, strict=True), key=lambda pair: -pair[1].physcore):
    print(f"{clip.path.stem:16} PhyScore {reward.physcore:.2f}, or {reward.verdict.steps} in the paper's three steps")
