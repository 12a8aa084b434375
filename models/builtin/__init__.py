"""The built-in model: a small latent video diffusion model of the billiards world."""
