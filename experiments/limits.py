"""The most that may be asked of a model, by a flag or by a sweep."""

MOST_STEPS = MOST_FRAMES = 1000
MOST_SIDE = 4096
MOST_PIXELS = 500_000_000  # in a whole clip: four times HunyuanVideo's own
MOST_SEED = (1 << 31) - 1
