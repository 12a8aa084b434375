"""PhysicsRM and PhyDPO: a reward for physics, and fine-tuning on the pairs that it ranks."""
