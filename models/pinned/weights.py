"""A Wan transformer from one safetensors file, under Wan's original key names or diffusers'."""

import json
from pathlib import Path
from typing import Any

import torch
from accelerate import init_empty_weights
from diffusers.loaders.single_file_utils import convert_wan_transformer_to_diffusers
from diffusers.models.transformers.transformer_wan import WanTransformer3DModel
from safetensors.torch import load_file
from torch import Tensor

from ...errors import InputError
from ..sources import gist

HEAD_WIDTH = 128  # of every released Wan; no weight's shape shows it
_ANCHOR = "patch_embedding.weight"


def read_transformer(path: Path, dtype: torch.dtype) -> WanTransformer3DModel:
    """Its size is read off the weights. Heads that are not 128 wide need a config.json beside the file."""
    stored = load_file(path)
    prefixes = [name.removesuffix(_ANCHOR) for name in stored if name == _ANCHOR or name.endswith(f".{_ANCHOR}")]
    if len(prefixes) != 1:
        raise InputError(f"{path} does not hold one Wan transformer: it has {len(prefixes)} weights named {_ANCHOR}")
    weights = {name.removeprefix(prefixes[0]): value for name, value in stored.items() if name.startswith(prefixes[0])}
    if "head.modulation" in weights:
        weights = convert_wan_transformer_to_diffusers(weights)
    try:
        with init_empty_weights():
            transformer: Any = WanTransformer3DModel(**_architecture(weights, path))
        # As `from_pretrained` does, so that both formats give the same model.
        precise = set(transformer._keep_in_fp32_modules)
        cast = {
            name: value.to(torch.float32 if precise & set(name.split(".")) else dtype)
            for name, value in weights.items()
        }
        transformer.load_state_dict(cast, assign=True)
    except KeyError as error:
        raise InputError(f"{path} is not a whole Wan transformer: it lacks {error}") from error
    except RuntimeError as error:
        raise InputError(f"{path} is not a text-to-video Wan transformer: {gist(error)}") from error
    return transformer.eval()


def _architecture(weights: dict[str, Tensor], path: Path) -> dict[str, Any]:
    width, channels, *patch = weights[_ANCHOR].shape
    heads = _heads(path, width)
    return {
        "patch_size": tuple(patch),
        "num_attention_heads": heads,
        "attention_head_dim": width // heads,
        "in_channels": channels,
        "out_channels": len(weights["proj_out.weight"]) // torch.Size(patch).numel(),
        "text_dim": weights["condition_embedder.text_embedder.linear_1.weight"].shape[1],
        "freq_dim": weights["condition_embedder.time_embedder.linear_1.weight"].shape[1],
        "ffn_dim": len(weights["blocks.0.ffn.net.0.proj.weight"]),
        "num_layers": len({name.split(".")[1] for name in weights if name.startswith("blocks.")}),
        "cross_attn_norm": "blocks.0.norm2.weight" in weights,
    }


def _heads(path: Path, width: int) -> int:
    beside = path.with_name("config.json")
    config = json.loads(beside.read_bytes()) if beside.is_file() else {}
    heads = config.get("num_heads") or config.get("num_attention_heads") or width / HEAD_WIDTH
    if heads % 1 or width % heads:
        raise InputError(
            f"{path} is {width} wide, and its number of heads cannot be read from its weights; "
            'put a config.json beside it that says {"num_heads": N}'
        )
    return int(heads)
