"""The published set-up from its parts."""

from pathlib import Path
from typing import Any

import torch
from diffusers.models.autoencoders.autoencoder_kl_wan import AutoencoderKLWan
from diffusers.models.transformers.transformer_wan import WanTransformer3DModel

from ...errors import InputError
from ..sources import Source, check_class, check_safetensors, is_lone_network, read_index, read_network, reading
from .pipeline import PinnedWanPipeline
from .weights import read_transformer

WAN_REPOSITORY = "Wan-AI/Wan2.1-T2V-1.3B-Diffusers"


def published_setup(source: Source, vae: Source | None, dtype: torch.dtype) -> PinnedWanPipeline:
    """`source` is a Wan transformer's file, its folder, or a pipeline that has one; `vae` likewise."""
    path, subfolder = Path(source), "" if is_lone_network(source) else "transformer"
    if path.is_file():
        check_safetensors(path)
    else:
        check_class(WanTransformer3DModel, source, subfolder)
    if not vae:
        raise InputError(f"{source} is a transformer alone; name its VAE with --vae, such as {WAN_REPOSITORY}")
    with reading(source):
        transformer = (
            read_transformer(path, dtype)
            if path.is_file()
            else read_network(WanTransformer3DModel, source, subfolder, dtype=dtype)
        )
    return PinnedWanPipeline.around(transformer, load_wan_vae(vae))


def load_wan_vae(source: Source) -> Any:
    """A Wan VAE, in float32 as its makers advise, from its own folder or from a pipeline's folder or hub id."""
    subfolder = "" if is_lone_network(source) else "vae"
    if subfolder:
        read_index(source)
    check_class(AutoencoderKLWan, source, subfolder)
    return read_network(AutoencoderKLWan, source, subfolder)
