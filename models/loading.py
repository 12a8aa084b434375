"""A model's name, folder or file to an adapter around its pipeline."""

from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from diffusers.utils import logging

from ..errors import InputError
from ..extras import require
from ..shipped import SMALL_PIPELINES, model_source
from .adapter import Adapter
from .lora import load_lora
from .registry import adapt, pipeline_class
from .sources import Source, gist, is_lone_network, read_index, read_network, reading

DTYPES = ("float32", "bfloat16", "float16")


def load_model(
    model: Source | None = None,
    lora: Source | None = None,
    device: str | torch.device | None = None,
    dtype: str | torch.dtype | None = None,
    *,
    vae: Source | None = None,
    offload: bool = False,
) -> Adapter:
    """Load a pipeline, frozen and ready to sample. Only safetensors weights are read.

    `model` is a diffusers pipeline's folder or hub id, or None for the built-in model. A Wan transformer
    alone, as a folder or one file, needs `vae` and gets the published set-up; so does a Wan pipeline with no text
    encoder. The default is bfloat16 on a GPU if there is one, but float32 on the CPU for the built-in and drop models.
    """
    logging.disable_progress_bar()
    source = model_source(model)
    index = {} if is_lone_network(source) else read_index(source)
    small = index.get("_class_name") in SMALL_PIPELINES
    target = _checked_device(device or ("cuda" if torch.cuda.is_available() and not small else "cpu"))
    precision = _checked_dtype(dtype or ("bfloat16" if target.type == "cuda" and not small else "float32"))
    name = model or "the built-in model"
    if small and (precision != torch.float32 or offload):
        raise InputError(f"{name} is small, and runs in float32 only; drop --dtype and --offload")
    if index and vae:
        raise InputError(f"{name} is a whole pipeline, with its own VAE; drop --vae, or name a transformer as --model")
    if index.get("_class_name") == "WanPipeline" and not {"text_encoder", "transformer_2"} & _parts(index).keys():
        index, vae = {}, source
    with reading(source):
        pipe = _pipeline(source, index, precision) if index else _lone_transformer(source, vae, precision)
        adapter = adapt(pipe)
        _prepare_vae(getattr(pipe, "vae", None), vae or source)
    if lora:
        load_lora(adapter, Path(lora))
    for part in pipe.components.values():
        if isinstance(part, torch.nn.Module):
            part.requires_grad_(False).eval()
    pipe.set_progress_bar_config(disable=True)
    if offload:
        pipe.enable_model_cpu_offload(device=target)
    else:
        pipe.to(target)
    return adapter


def download_model(name: Source) -> Path:
    """The folder, in the hub's cache, of a pipeline's own files."""
    kind = pipeline_class(read_index(name)["_class_name"])
    with reading(name):
        return Path(kind.download(str(name), use_safetensors=True))


def _prepare_vae(vae: Any, source: Source) -> None:
    # A denoiser's fault shows at the first step, but a decoder's only after the last.
    if vae is not None and not all(weight.isfinite().all() for weight in vae.parameters()):
        raise InputError(f"the VAE of {source} has weights that are not finite; download or save it again")
    if type(vae).__name__ == "AutoencoderKLHunyuanVideo":
        vae.enable_tiling()  # as its makers do: at the model's own size, one untiled activation takes 8 GB


def _pipeline(source: Source, index: dict[str, Any], dtype: torch.dtype, **given: Any) -> Any:
    kind, parts = pipeline_class(index["_class_name"]), _parts(index)
    if kind.__module__.startswith("diffusers"):
        require("pipelines", "transformers", "sentencepiece", "ftfy")
        if Path(source).is_dir():  # this hides the hub's bars too, and a download takes long
            import_module("transformers.utils.logging").disable_progress_bar()
    for name, (library, part_class) in parts.items():
        if name not in given and library.partition(".")[0] in ("diffusers", "transformers", "physcorr"):
            part = getattr(import_module(library), part_class, object)  # diffusers knows tokenizers' old names
            if issubclass(part, torch.nn.Module):
                precision = torch.float32 if part_class == "AutoencoderKLWan" else dtype  # as its makers advise
                given[name] = read_network(part, source, name, dtype=precision)
    absent = {name: None for name, entry in index.items() if entry == [None, None]}
    return kind.from_pretrained(str(source), use_safetensors=True, dtype=dtype, **absent | given)


def _lone_transformer(source: Source, vae: Source | None, dtype: torch.dtype) -> Any:
    from .pinned.loading import published_setup

    pipe = published_setup(source, vae, dtype)
    index = read_index(vae) if vae and not is_lone_network(vae) else {}
    if vae and "text_encoder" in _parts(index):
        parts = {"transformer": pipe.transformer, "transformer_2": None, "vae": pipe.vae}
        whole = adapt(_pipeline(vae, index | {"_class_name": "WanPipeline"}, dtype, **parts))
        pipe.empty_prompt = whole.condition(torch.empty(0), [""])["prompt_embeds"]
    return pipe


def _parts(index: dict[str, Any]) -> dict[str, list[str]]:
    """The library and class of each part that a pipeline has."""
    return {name: entry for name, entry in index.items() if isinstance(entry, list) and len(entry) == 2 and entry[0]}


def _checked_device(device: str | torch.device) -> torch.device:
    try:
        probe = torch.zeros(1, device=device)
        probe.item()
        return probe.device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"the device '{device}' cannot be used ({gist(error)}); try --device cpu") from error


def _checked_dtype(dtype: str | torch.dtype) -> torch.dtype:
    name = str(dtype).removeprefix("torch.")
    if name not in DTYPES:
        raise InputError(f"the dtype must be one of {', '.join(DTYPES)}, not '{name}'")
    return getattr(torch, name)
