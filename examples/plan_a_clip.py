"""Plan the lawful path nearest to an unguided clip of the built-in model, and draw the clip over its composite."""

from pathlib import Path

import cv2
import numpy as np
import torch

from physcorr import BilliardsPipeline, plan, score
from physcorr.sim import billiards, billiards_path, draw
from physcorr.video import open_clip

context = draw(billiards(), billiards_path(seed=0, frames=5)[0])
video = BilliardsPipeline.pretrained()(context, 25, 20, torch.Generator().manual_seed(0)).frames[0]
planned = plan(video, "billiards", context=5)
print(planned.plan.reason)

rows = []
target = np.array([frame for frame, mask in planned.frames()])
for label, frames in {"the model's clip": open_clip(video).read(), "composite, not generated": target}.items():
    fading = np.linspace(0.15, 1, 5)[:, None, None, None]
    strobes = [(frames[first : first + 5] * fading).max(axis=0) for first in range(0, 25, 5)]
    row = np.hstack([np.pad(each, ((20, 2), (2, 2), (0, 0)), constant_values=60) for each in strobes]).astype(np.uint8)
    result = score(frames, "billiards")
    caption = f"{label}: {result.verdict}, rollout-5 {result.rollout_5:.2f}"
    rows.append(cv2.putText(row, caption, (4, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (255, 255, 255), 1, cv2.LINE_AA))
Path("physcorr-out").mkdir(exist_ok=True)
cv2.imwrite("physcorr-out/plan.png", np.vstack(rows)[..., ::-1])
