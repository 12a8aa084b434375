"""Pretrained models, by a hub's name or from a folder."""

from pathlib import Path
from typing import Any

from .errors import InputError
from .extras import require
from .runs.store import hash_files


def load_part(kind: str, name: str, **options: Any) -> Any:
    """`transformers.<kind>.from_pretrained(name)`, with any failure as one line."""
    require("dpo", "transformers")
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return getattr(transformers, kind).from_pretrained(name, **options)
    except ImportError:
        require("judge", "torchvision")
        raise
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(f"cannot load {name} ({cause}); name another model, or a folder that holds one") from None


def load_network(kind: str, name: str) -> Any:
    """A frozen network from safetensors: on the GPU in its own precision, or else on the CPU in float32."""
    import torch

    gpu = torch.cuda.is_available()
    network = load_part(kind, name, use_safetensors=True, dtype="auto" if gpu else torch.float32)
    return network.to("cuda" if gpu else "cpu").eval().requires_grad_(False)


def model_identity(name: str) -> str:
    """What a cache knows a model by: a folder's contents, or else its name."""
    return hash_files(Path(name)) if Path(name).is_dir() else name
