"""A record of one call that a pipeline made to its denoiser."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

_INPUT_NAMES = ("hidden_states", "sample")  # of diffusers' transformers, and of its U-Nets


@dataclass(frozen=True)
class DenoiserCall:
    """The arguments are those of a forward hook. Tensors are in the denoiser's own layout."""

    module: nn.Module
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    result: Any

    @property
    def input(self) -> Tensor:
        return self.args[0] if self.args else self.kwargs[self._input_name]

    @property
    def timestep(self) -> Tensor:
        return torch.as_tensor(self.kwargs["timestep"] if "timestep" in self.kwargs else self.args[1])

    @property
    def output(self) -> Tensor:
        return _tensor_in(self.result)

    def repeated(self, other_input: Tensor) -> Tensor:
        """The output of the same call with another input."""
        if self.args:
            return _tensor_in(self.module(other_input, *self.args[1:], **self.kwargs))
        return _tensor_in(self.module(**self.kwargs | {self._input_name: other_input}))

    @property
    def _input_name(self) -> str:
        return next(name for name in _INPUT_NAMES if name in self.kwargs)


def _tensor_in(result: Any) -> Tensor:
    return result if isinstance(result, Tensor) else result[0]
