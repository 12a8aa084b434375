"""Score a true billiards clip, and the same clip with one ball stopped dead."""

from physcorr import score
from physcorr.sim import billiards, billiards_path, draw, simulate

scene = billiards()
centers, velocities = billiards_path(seed=0)
true = score(draw(scene, centers))

velocities[20, 2] = 0
centers[20:], _ = simulate(scene.laws, centers[20], velocities[20], len(centers) - 20, scene.fps)
broken = score(draw(scene, centers))

for name, result in (("true", true), ("broken", broken)):
    print(
        f"{name}: rollout-5 {result.rollout_5:.3f}, speed ratio {result.speed_ratio:.2f}",
        *result.violations,
        sep="\n  ",
    )
