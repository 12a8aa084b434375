"""Command-line flags that choose a model, and what to ask of it."""

import argparse
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..experiments.limits import MOST_FRAMES, MOST_SIDE, MOST_STEPS
from .options import positive_float, whole

if TYPE_CHECKING:
    from ..models import Adapter, Sampling


def pixel_size(text: str) -> tuple[int, ...]:
    sides = text.lower().replace(",", "x").split("x")
    if len(sides) != 2:
        raise argparse.ArgumentTypeError(f"expected WxH in pixels, such as 832x480, not '{text}'")
    return tuple(map(whole(1, MOST_SIDE), sides))


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("model", "With --prompt and no CLIP, the model starts from the text alone.")
    add = group.add_argument
    add("--model", metavar="ID_OR_DIR", help="a diffusers pipeline, or a Wan transformer (the built-in model)")
    add("--vae", metavar="ID_OR_DIR", help="for a Wan transformer alone: its VAE, or a pipeline that has it")
    add("--lora", metavar="DIR", help="a LoRA to put on the model")
    add("--device", help="such as cpu or cuda:1 (a GPU if there is one; the CPU for the built-in and drop models)")
    add("--dtype", choices=("float32", "bfloat16", "float16"), help="(bfloat16 on a GPU, else float32)")
    add("--offload", action="store_true", help="keep each network on the CPU until it is needed")
    add("--steps", type=whole(1, MOST_STEPS), metavar="K", help="sampler steps (50; 20 for a drop model)")
    add("--prompt", metavar="TEXT")
    add("--negative-prompt", metavar="TEXT")
    add("--guidance-scale", type=positive_float, metavar="X", help="of classifier-free guidance (the pipeline's own)")
    add("--resolution", type=pixel_size, metavar="WxH", help="(the first clip's shape, or the model's own size)")
    add("--frames", type=whole(2, MOST_FRAMES), metavar="N", help="in all, with the context (the model's own)")
    add("--context", type=whole(0, MOST_FRAMES), metavar="N", help="frames to continue (5; 9 for LTX)")


def chosen_model(args: argparse.Namespace) -> tuple[Adapter, Sampling, dict[str, Any]]:
    """The loaded model, what to ask of it, and how a record should name it."""
    if args.clips and args.context == 0:
        raise InputError("--context 0 would use nothing of the clips; drop it, or them")

    from ..experiments.sizing import sampling_for, set_context
    from ..models import load_model

    adapter = load_model(args.model, args.lora, args.device, args.dtype, vae=args.vae, offload=args.offload)
    set_context(adapter, args.context, args.clips, args.prompt)
    asked = ("steps", "frames", "prompt", "negative_prompt", "guidance_scale")
    sampling = sampling_for(adapter, args.clips, size=args.resolution, **{name: vars(args)[name] for name in asked})
    about = {"model": args.model or "built-in", "vae": args.vae, "lora": args.lora, "context": adapter.context_frames}
    about |= {"pipeline": type(adapter.pipe).__name__, "scheduler": type(adapter.pipe.scheduler).__name__}
    return (
        adapter,
        sampling,
        about | {"device": str(adapter.device), "dtype": str(adapter.dtype).removeprefix("torch.")},
    )
