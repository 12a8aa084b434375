"""A model's name, folder or file to an adapter around its pipeline."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from diffusers.pipelines.pipeline_utils import DiffusionPipeline
from diffusers.utils import logging

from ..errors import InputError
from .adapter import Adapter
from .builtin.pipeline import WEIGHTS, BilliardsPipeline
from .lora import load_lora
from .registry import adapt, pipeline_class

Source = str | os.PathLike
DTYPES = ("float32", "bfloat16", "float16")
_INDEX = "model_index.json"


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

    `model` is a diffusers pipeline's folder or hub id, or None for the built-in model. A Wan transformer alone, as a
    folder or one file, needs `vae` and gets the published set-up; so does a Wan pipeline with no text encoder.
    The default is bfloat16 on a GPU if there is one, but float32 on the CPU for the built-in model.
    """
    logging.disable_progress_bar()
    name = str(Path(model).expanduser() if model and Path(model).expanduser().exists() else model or WEIGHTS)
    index = None if _is_lone_network(Path(name)) else _read_index(name)
    builtin = index is not None and index.get("_class_name") == BilliardsPipeline.__name__
    target = checked_device(device or ("cuda" if torch.cuda.is_available() and not builtin else "cpu"))
    precision = _checked_dtype(dtype or ("bfloat16" if target.type == "cuda" and not builtin else "float32"))
    if builtin and (precision != torch.float32 or offload):
        raise InputError("the built-in model is small, and runs in float32 only; drop --dtype and --offload")
    if index is not None and vae:
        raise InputError(f"{name} is a whole pipeline, with its own VAE; drop --vae, or name its transformer folder")
    with reading(name):
        pipe = _published_setup(name, vae, precision) if index is None else _pipeline(name, index, precision)
        adapter = adapt(pipe)
    if lora:
        _require("peft")
        with reading(lora):
            load_lora(adapter, Path(lora).expanduser())
    for part, network in pipe.components.items():
        if isinstance(network, torch.nn.Module):
            if lost := next((key for key, weight in network.named_parameters() if weight.is_meta), None):
                raise InputError(f"{name} is incomplete: its {part} lacks {lost}; download or save it again")
            network.requires_grad_(False).eval()
    pipe.set_progress_bar_config(disable=True)
    if offload:
        pipe.enable_model_cpu_offload(device=target)
    else:
        pipe.to(target)
    return adapter


def load_wan_vae(source: Source) -> Any:
    """A Wan VAE, in float32 as its makers advise, from its own folder or from a pipeline's folder or hub id."""
    from diffusers.models.autoencoders.autoencoder_kl_wan import AutoencoderKLWan

    subfolder = None if _is_lone_network(Path(source)) else "vae"
    if subfolder:
        _read_index(str(source))
    with reading(source):
        _check_class(AutoencoderKLWan, source, subfolder)
        return AutoencoderKLWan.from_pretrained(source, subfolder=subfolder, use_safetensors=True)


def checked_device(device: str | torch.device) -> torch.device:
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"the device '{device}' cannot be used ({_gist(error)}); try --device cpu") from error


@contextmanager
def reading(source: Source) -> Iterator[None]:
    """Turn a library's failure to read a model into one line. They raise every kind of exception for a bad file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"{source} cannot be loaded; it is damaged, incomplete or of another kind: {_gist(error)}"
        ) from error


def _is_lone_network(path: Path) -> bool:
    return path.is_file() or ((path / "config.json").is_file() and not (path / _INDEX).is_file())


def _read_index(name: str) -> dict[str, Any]:
    if Path(name).is_dir():
        if not Path(name, _INDEX).is_file():
            inner = next(Path(name).glob(f"*/{_INDEX}"), None)
            raise InputError(
                f"{name} has no {_INDEX}; name a diffusers folder" + (f", such as {inner.parent}" if inner else "")
            )
        with reading(name):
            return dict(DiffusionPipeline.load_config(name))
    try:
        return DiffusionPipeline.load_config(name)
    except (OSError, ValueError) as error:
        raise InputError(f"{name} is no folder here, and the hub did not give it: {_gist(error)}") from error


def _pipeline(name: str, index: dict[str, Any], dtype: torch.dtype) -> Any:
    kind = index["_class_name"]
    parts = {part: value[0] for part, value in index.items() if isinstance(value, list)}
    if kind == "WanPipeline" and not parts.get("text_encoder") and not parts.get("transformer_2"):
        return _published_setup(name, name, dtype, "transformer")
    if kind not in ("BilliardsPipeline", "PinnedWanPipeline") and pipeline_class(kind).__module__.startswith(
        "diffusers"
    ):
        _require("transformers", "sentencepiece", "ftfy")
    absent = {part: None for part, library in parts.items() if library is None}
    dtypes = {"default": dtype, "vae": torch.float32} if "Wan" in kind else dtype
    return pipeline_class(kind).from_pretrained(name, use_safetensors=True, dtype=dtypes, **absent)


def _published_setup(name: str, vae: Source | None, dtype: torch.dtype, subfolder: str | None = None) -> Any:
    from diffusers.models.transformers.transformer_wan import WanTransformer3DModel

    from .pinned.pipeline import PinnedWanPipeline
    from .pinned.weights import read_transformer

    if Path(name).is_file() and Path(name).suffix != ".safetensors":
        raise InputError(f"{name} is not a safetensors file, and other formats can run code; convert it first")
    if not Path(name).is_file():
        _check_class(WanTransformer3DModel, name, subfolder)
    if not vae:
        raise InputError(
            f"{name} is a transformer alone; name its VAE with --vae, such as Wan-AI/Wan2.1-T2V-1.3B-Diffusers"
        )
    if Path(name).is_file():
        transformer = read_transformer(Path(name), dtype)
    else:
        transformer = WanTransformer3DModel.from_pretrained(
            name, subfolder=subfolder, use_safetensors=True, dtype=dtype
        )
    pipe = PinnedWanPipeline.around(transformer, load_wan_vae(vae))
    if not _is_lone_network(Path(vae)) and _read_index(str(vae)).get("text_encoder", [None])[0]:
        pipe.empty_prompt = _empty_prompt(vae, pipe, dtype)
    return pipe


def _empty_prompt(source: Source, pipe: Any, dtype: torch.dtype) -> torch.Tensor:
    """What the text encoder of a Wan pipeline makes of no text."""
    _require("transformers", "sentencepiece", "ftfy")
    whole = pipeline_class("WanPipeline").from_pretrained(
        source, transformer=pipe.transformer, transformer_2=None, vae=pipe.vae, use_safetensors=True, dtype=dtype
    )
    return adapt(whole).condition(torch.empty(0), [""])["prompt_embeds"]


def _check_class(wanted: Any, source: Source, subfolder: str | None) -> None:
    found = wanted.load_config(source, subfolder=subfolder).get("_class_name")
    if found != wanted.__name__:
        cure = "name its safetensors file" if found == "WanModel" else "name another folder"
        raise InputError(f"{source} holds a {found}, where a {wanted.__name__} is needed; {cure}")


def _checked_dtype(dtype: str | torch.dtype) -> torch.dtype:
    name = str(dtype).removeprefix("torch.")
    if name not in DTYPES:
        raise InputError(f"the dtype must be one of {', '.join(DTYPES)}, not '{name}'")
    return getattr(torch, name)


def _require(*libraries: str) -> None:
    if missing := [name for name in libraries if find_spec(name) is None]:
        raise InputError(f"this model needs {', '.join(missing)}; run: pip install 'physcorr[pipelines]'")


def _gist(error: BaseException) -> str:
    return " ".join(str(error).split())[:240] or type(error).__name__
