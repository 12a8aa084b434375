"""The published experiments' set-up: a Wan transformer that continues pinned context latents."""
