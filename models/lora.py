"""A LoRA on a pipeline's denoiser: a new one to train, and the file that diffusers reads."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from diffusers.utils import logging
from safetensors import safe_open
from torch import nn

from ..errors import InputError
from ..extras import require
from .adapter import Adapter
from .checkpoint import saving
from .sources import check_safetensors, reading

LORA_FILE = "pytorch_lora_weights.safetensors"
_ATTENTION = ("to_q", "to_k", "to_v", "to_out.0")
_DOWN = re.compile(r"lora[._](A|down)\.")  # one weight of each layer, under any trainer's names


def add_lora(adapter: Adapter, rank: int, targets: Sequence[str] | None = None) -> Any:
    """Give the denoiser a LoRA that changes nothing yet, in float32, and return the denoiser.

    `targets` are the ends of layer names; by default the attention's, or every linear layer where there is none.
    """
    from peft import LoraConfig

    denoiser: Any = adapter.denoisers()[0]
    linear = [name for name, layer in denoiser.named_modules() if isinstance(layer, nn.Linear)]
    default = _ATTENTION if any(name.endswith(_ATTENTION) for name in linear) else linear
    if unknown := [end for end in targets or () if not any(f".{name}".endswith(f".{end}") for name in linear)]:
        raise InputError(f"the denoiser has no linear layer named {unknown[0]}; one that it has is {linear[-1]}")
    denoiser.add_adapter(LoraConfig(r=rank, lora_alpha=rank, target_modules=list(targets or default)))
    for name, weight in denoiser.named_parameters():
        if ".lora_" in name:
            weight.data = weight.data.float()
    return denoiser


def save_lora(adapter: Adapter, folder: Path) -> None:
    """Write `add_lora`'s weights and settings, for `load_lora` and for a pipeline's own `load_lora_weights`."""
    from diffusers.loaders.lora_base import LoraBaseMixin
    from peft import get_peft_model_state_dict

    denoiser: Any = adapter.denoisers()[0]
    part = "unet" if denoiser is getattr(adapter.pipe, "unet", None) else "transformer"
    weights = LoraBaseMixin.pack_weights(get_peft_model_state_dict(denoiser), part)
    settings = LoraBaseMixin.pack_weights(denoiser.peft_config["default"].to_dict(), part)
    with saving(folder / LORA_FILE):
        LoraBaseMixin.write_lora_layers(weights, str(folder), True, LORA_FILE, None, True, settings)  # type: ignore[arg-type]


def load_lora(adapter: Adapter, lora: Path) -> None:
    """From a safetensors file as a pipeline's `save_lora_weights` writes it, or the folder that holds one."""
    file = lora / LORA_FILE if lora.is_dir() else lora
    if not file.is_file():
        raise InputError(f"{file} does not exist; give the folder or the safetensors file of a LoRA")
    check_safetensors(file)
    require("pipelines", "peft")
    pipe, where = adapter.pipe, {"weight_name": file.name, "use_safetensors": True}
    with reading(file), _unlogged():
        with safe_open(file, "pt") as opened:
            stored = sum(bool(_DOWN.search(name)) for name in opened.keys())  # noqa: SIM118 (not a dict)
        if hasattr(pipe, "load_lora_weights"):
            pipe.load_lora_weights(file.parent, **where)
        else:
            pipe.transformer.load_lora_adapter(file.parent, prefix="transformer", **where)
    # diffusers skips, without an error, every weight whose name it does not expect.
    if not any(".lora_B." in name for denoiser in adapter.denoisers() for name, _ in denoiser.named_parameters()):
        raise InputError(f"{file} has no weights for this model's denoiser; save it with `save_lora_weights`")
    networks = [part for part in pipe.components.values() if isinstance(part, nn.Module)]
    loaded = [(name, weight) for network in networks for name, weight in network.named_parameters() if ".lora_" in name]
    if (placed := sum(".lora_A." in name for name, _ in loaded)) < stored:
        raise InputError(f"only {placed} of the {stored} layers in {file} fit this model; name its own model")
    if lost := [name for name, weight in loaded if weight.is_meta]:
        raise InputError(f"{file} is incomplete: it lacks {lost[0]}; download or save it again")


@contextmanager
def _unlogged() -> Iterator[None]:
    """diffusers lists every weight that does not fit, on hundreds of lines."""
    level = logging.get_verbosity()
    logging.set_verbosity(logging.CRITICAL)
    try:
        yield
    finally:
        logging.set_verbosity(level)
