"""Reads a model's folder or hub repository, and turns each failure into one line."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, LocalEntryNotFoundError
from torch import nn

from ..errors import InputError
from ..runs import enough_memory

Source = str | os.PathLike
_INDEX = "model_index.json"


def is_lone_network(source: Source) -> bool:
    """Whether this is one network's file or folder, and not a pipeline's."""
    path = Path(source)
    return path.is_file() or ((path / "config.json").is_file() and not (path / _INDEX).is_file())


def read_index(source: Source) -> dict[str, Any]:
    """A pipeline's list of its parts."""
    path = Path(source, _INDEX) if Path(source).is_dir() else _download_index(str(source))
    if not path.is_file():
        inner = next(Path(source).glob(f"*/{_INDEX}"), None)
        example = f", such as {inner.parent}" if inner else ""
        raise InputError(f"{source} has no {_INDEX}; name a diffusers folder{example}")
    with reading(source):
        index = dict(json.loads(path.read_bytes()))
    if not isinstance(index.get("_class_name"), str):
        raise InputError(f"{path} names no pipeline class of diffusers; download or save the model again")
    return index


def read_network(kind: Any, source: Source, subfolder: str = "", **options: Any) -> nn.Module:
    """A diffusers or transformers model, whole. Both libraries would otherwise go on without a missing weight."""
    with reading(source):
        network, report = kind.from_pretrained(
            str(source), subfolder=subfolder, use_safetensors=True, output_loading_info=True, **options
        )
    if lost := sorted(report["missing_keys"]):
        raise InputError(f"{Path(source, subfolder)} is incomplete: it lacks {lost[0]}; download or save it again")
    return network


def check_class(kind: Any, source: Source, subfolder: str) -> None:
    with reading(source):
        found = kind.load_config(str(source), subfolder=subfolder).get("_class_name")
    if found != kind.__name__:
        cure = "name its safetensors file" if found == "WanModel" else "name another folder"
        raise InputError(f"{source} holds a {found}, where a {kind.__name__} is needed; {cure}")


def check_safetensors(file: Path) -> None:
    if file.suffix != ".safetensors":
        raise InputError(f"{file} is not a safetensors file, and other formats can run code; convert it first")


@contextmanager
def reading(source: Source) -> Iterator[None]:
    """The libraries raise every kind of exception for a bad file."""
    try:
        with enough_memory(f"{source} does not fit; free some, or load it in a lower precision"):
            yield
    except InputError, PermissionError:
        raise
    except Exception as error:
        fault = "is damaged, incomplete or of another kind" if Path(source).exists() else "cannot be fetched and loaded"
        raise InputError(f"{source} {fault}: {gist(error)}") from error


def gist(error: BaseException) -> str:
    return " ".join(str(error).split())[:240] or type(error).__name__


def _download_index(name: str) -> Path:
    try:
        return Path(hf_hub_download(name, _INDEX))
    except HFValidationError as error:
        raise InputError(f"{name} does not exist; name a model's folder or file, or a hub id") from error
    except LocalEntryNotFoundError as error:
        raise InputError(
            f"{name} is no folder here, and the hub cannot be reached; connect, or name a folder"
        ) from error
    except HfHubHTTPError as error:
        raise InputError(
            f"{name} is no folder here, and the hub gives no diffusers pipeline of that name "
            f"(HTTP {error.response.status_code}); check the name, or log in with 'hf auth login'"
        ) from error
