"""Swap one part of the published method: always mend the earliest frame that is wrong."""

import numpy as np

from physcorr import BilliardsPipeline, SmallestErrorGuidance, attach
from physcorr.sim import billiards, billiards_path, draw


def earliest_wrong(draft, first_draft, rng):
    wrong = np.flatnonzero(draft.usable & (draft.errors > 0.05))
    return int(wrong[0]) if len(wrong) else None


context = draw(billiards(), billiards_path(seed=0, frames=5)[0])
pipe = BilliardsPipeline.pretrained()
guide = SmallestErrorGuidance(context, cap=2)
guide.source = earliest_wrong
with attach(pipe, guide) as trace:
    pipe(context, num_inference_steps=20)
print("target frames:", [update.frame for update in trace.updates])
