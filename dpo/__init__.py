"""PhysicsRM and PhyDPO: a reward for physics, and fine-tuning on the pairs that it ranks."""

from pathlib import Path

SHIPPED_LORA = Path(__file__).with_name("lora")  # for the built-in model, from `physcorr dpo run`
