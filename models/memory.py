"""What a backward pass through someone else's pipeline needs, and how to keep its memory down."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn

from ..errors import InputError
from .adapter import Adapter

# Above this many latent entries, activations outweigh the weights and are worth a second forward pass.
_CHECKPOINT_ABOVE = 2**17


def diffusers_hooks(network: nn.Module) -> Iterator[Any]:
    """The caches, offloaders and the like that diffusers has put on a network."""
    for module in network.modules():
        if registry := vars(module).get("_diffusers_hook"):
            yield from registry.hooks.values()


def check_differentiable(adapter: Adapter) -> None:
    if torch.is_inference_mode_enabled():
        raise InputError("this method needs gradients; call the pipeline outside torch.inference_mode()")
    hooks = (hook for denoiser in adapter.denoisers() for hook in diffusers_hooks(denoiser))
    if any(type(hook).__name__ == "GroupOffloadingHook" for hook in hooks):
        raise InputError("this method needs gradients, which group offloading breaks; use enable_model_cpu_offload()")


def lean_gradients(adapter: Adapter, latents: Tensor) -> ExitStack:
    """Until the result is closed: no activation is kept for a weight's sake, and the decoder is checkpointed,
    as is the denoiser for a large latent.
    """
    undo, vae = ExitStack(), getattr(adapter.pipe, "vae", None)
    networks: list[Any] = adapter.denoisers() + ([] if vae is None else [vae])
    for network in networks:
        undo.callback(_thaw, network, [name for name, weight in network.named_parameters() if weight.requires_grad])
        network.requires_grad_(False)
        can = getattr(network, "_supports_gradient_checkpointing", False) and not network.is_gradient_checkpointing
        if can and (network is vae or latents.numel() > _CHECKPOINT_ABOVE):
            network.enable_gradient_checkpointing()
            undo.callback(network.disable_gradient_checkpointing)
    # Under model offload, a call to the VAE would move the denoiser's weights away before its backward pass.
    offload = getattr(vae, "_hf_hook", None)
    if offload and getattr(offload, "prev_module_hook", None):
        undo.callback(setattr, offload, "prev_module_hook", offload.prev_module_hook)
        offload.prev_module_hook = None
    return undo


def _thaw(network: nn.Module, names: list[str]) -> None:
    for name in names:  # by name, since sequential offload replaces the parameters
        network.get_parameter(name).requires_grad_(True)
