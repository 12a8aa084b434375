"""Guide a Wan transformer in the published set-up. This one is tiny and random; `load_model` gives yours."""

from diffusers import AutoencoderKLWan, WanTransformer3DModel

from physcorr import TrajectoryGuidance, attach
from physcorr.models.pinned.pipeline import PinnedWanPipeline
from physcorr.sim import billiards, billiards_path, draw

transformer = WanTransformer3DModel(num_attention_heads=1, attention_head_dim=12, ffn_dim=16, num_layers=1)
pipe = PinnedWanPipeline.around(transformer, AutoencoderKLWan(base_dim=2, dim_mult=[1, 1, 1, 1], num_res_blocks=1))
context = draw(billiards(), billiards_path(seed=0, frames=5)[0])

with attach(pipe, TrajectoryGuidance(context)) as trace:
    pipe(context, num_frames=9, num_inference_steps=5)
print("distance from the target before each update:", [round(update.loss, 3) for update in trace.updates])
