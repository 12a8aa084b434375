"""The mechanics judge for any prompt: a video-language model that answers two questions."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from ...errors import InputError
from ...pretrained import load_network, load_part, model_identity
from ...video import open_clip
from ..defaults import JUDGE_FRAMES, JUDGE_MODEL, JUDGE_PIXELS
from .judge import Candidate, Verdict, pick_frames, spread
from .questions import GENERAL, QuestionPair, prompt_key

if TYPE_CHECKING:
    from torch import Tensor

_SPELLINGS = (("Yes", " Yes", "yes", " yes"), ("No", " No", "no", " no"))
_TILED = ("smolvlm", "idefics3")


@dataclass(frozen=True)
class VideoLanguageModel:
    """Any chat model of transformers that takes several images. It sees `frames` frames, `pixels` on the long side."""

    model: str = JUDGE_MODEL
    frames: int = JUDGE_FRAMES
    pixels: int = JUDGE_PIXELS

    @cached_property
    def settings(self) -> list[Any]:
        return ["language", model_identity(self.model), self.frames, self.pixels]

    def watch(self, path: Path) -> list[np.ndarray]:
        """The frames of a clip that the model is shown."""
        clip = open_clip(path)
        width, height = (max(round(side * self.pixels / max(clip.size)), 1) for side in clip.size)
        return list(pick_frames(clip, spread(self.frames, len(clip)), (width, height)).values())

    def log_odds(self, clips: Sequence[list[np.ndarray]], questions: Sequence[str]) -> Tensor:
        """(B,) log p(yes) - log p(no) as the answer's first word; differentiable."""
        import torch

        network, chats = self.network, []
        for frames, question in zip(clips, questions, strict=True):
            asked = {"type": "text", "text": f"These are frames of one video, in order. {question} Answer yes or no."}
            shown = [{"type": "image", "image": Image.fromarray(frame)} for frame in frames]
            chats.append([{"role": "user", "content": [*shown, asked]}])
        # In one call: tokenizing a template's text afterwards would give some models their opening token twice.
        inputs = self.processor.apply_chat_template(
            chats,
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            processor_kwargs={"padding": True, "padding_side": "right"},
        )
        inputs = inputs.to(network.device, network.dtype)
        kept, which = (inputs["attention_mask"].sum(1) - 1).unique(return_inverse=True)
        logits = network(**inputs, logits_to_keep=kept, use_cache=False).logits[torch.arange(len(chats)), which].float()
        yes, no = (logits[:, tokens].logsumexp(1) for tokens in self._answer_tokens)
        return yes - no

    @cached_property
    def network(self) -> Any:
        return load_network("AutoModelForImageTextToText", self.model)

    @cached_property
    def processor(self) -> Any:
        config = load_part("AutoConfig", self.model)
        if config.model_type not in _TILED:
            return load_part("AutoProcessor", self.model)
        # Left alone, these models blow each frame up into 17 tiles. Their own processor also needs torchvision.
        cell = config.vision_config.patch_size * config.scale_factor
        cells, processor = max(round(self.pixels / cell), 1), load_part("Idefics3Processor", self.model)
        processor.image_seq_len, images = cells**2, processor.image_processor
        images.do_image_splitting = False
        images.size, images.max_image_size = {"longest_edge": cells * cell}, {"longest_edge": cells * cell}
        return processor

    @cached_property
    def _answer_tokens(self) -> list[list[int]]:
        encode = self.processor.tokenizer.encode
        spelled = [[encode(word, add_special_tokens=False) for word in words] for words in _SPELLINGS]
        tokens = [sorted({each[0] for each in words if len(each) == 1}) for words in spelled]
        if not all(tokens):
            raise InputError(f"{self.model} has no single tokens for yes and no; choose another model")
        return tokens


@dataclass(frozen=True)
class LanguageJudge:
    """A prompt's questions are under its `prompt_key` in `questions`, or else under "", or else the `writer`'s."""

    viewer: VideoLanguageModel = field(default_factory=VideoLanguageModel)
    questions: Mapping[str, QuestionPair] = field(default_factory=dict)
    writer: Callable[[str], QuestionPair] | None = None
    asked: dict[str, QuestionPair] = field(default_factory=dict, init=False)
    about_balls = False
    parallel = False

    def questions_for(self, prompt: str) -> QuestionPair:
        if (key := prompt_key(prompt)) not in self.asked:
            given = self.questions.get(key) or self.questions.get("")
            self.asked[key] = given or (self.writer(prompt) if prompt and self.writer else GENERAL)
        return self.asked[key]

    def prepare(self, prompts: Iterable[str]) -> None:
        _ = self.viewer.processor
        for prompt in prompts:
            self.questions_for(prompt)

    def identity(self, candidate: Candidate) -> Any:
        return [self.viewer.settings, [vars(question) for question in self.questions_for(candidate.prompt)]]

    def __call__(self, candidates: Sequence[Candidate]) -> list[Verdict]:
        clips = [self.viewer.watch(candidate.path) for candidate in candidates]
        chances = []
        for questions in zip(*(self.questions_for(candidate.prompt) for candidate in candidates), strict=True):
            yes = self.viewer.log_odds(clips, [question.text for question in questions]).sigmoid().tolist()
            chances.append([p if question.answer else 1 - p for p, question in zip(yes, questions, strict=True)])
        # The grade is the mean of the three-step score, were each answer drawn with the model's own odds.
        return [
            Verdict(one > 0.5, two > 0.5, one * (1 + two) / 2, {"first_chance": one, "second_chance": two})
            for one, two in zip(*chances, strict=True)
        ]
