"""Adapters for diffusers' own video pipelines."""
