"""Guide a diffusers pipeline from Python, and compare with the control from the same noise."""

import torch

from physcorr import BilliardsPipeline, TrajectoryGuidance, attach, score
from physcorr.sim import billiards, billiards_path, draw

scene = billiards()
centers, _ = billiards_path(seed=0, frames=scene.context)
context = draw(scene, centers)
pipe = BilliardsPipeline.pretrained()

control = pipe(context, generator=torch.Generator().manual_seed(0)).frames[0]
with attach(pipe, TrajectoryGuidance(context)) as trace:
    guided = pipe(context, generator=torch.Generator().manual_seed(0)).frames[0]

for name, video in {"control": control, "guided": guided}.items():
    result = score(video, scene)
    print(
        f"{name}: rollout-5 {result.rollout_5:.3f}, {result.scorable}/{result.transitions} scorable, "
        f"speed ratio {result.speed_ratio:.2f}"
    )
print(f"{len(trace.updates)} updates, {trace.denoiser_calls} denoiser calls")
