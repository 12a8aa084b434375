"""Which cases a LoRA has seen, so that an evaluation can refuse them."""

import json
from pathlib import Path

from ..errors import InputError

TRAINING, TRAINING_FORMAT = "training.json", 1


def seen_by(lora: str | None) -> set[str]:
    """The fingerprints of the sources that it was trained or validated on; none if it has no record."""
    if lora is None:
        return set()
    file = Path(lora, TRAINING) if Path(lora).is_dir() else Path(lora).with_name(TRAINING)
    try:
        return set(json.loads(file.read_bytes())["seen"])
    except FileNotFoundError:
        return set()
    except ValueError, KeyError, TypeError:
        raise InputError(f"{file} is not a training record of format {TRAINING_FORMAT}; remove it") from None
