"""The question writer: a language model drafts, and three constraints decide."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...pretrained import load_network, load_part, model_identity
from ...runs.store import Store, hash_value
from ..defaults import LEAST_RELEVANCE, RELEVANCE_MODEL, WRITER_MODEL
from .questions import Question, QuestionPair

_DRAFTS, _ROUNDS = 4, 3

# Word stems of mechanics, by what it takes to check them: seeing objects, following a motion, or relating two.
_LEVELS = (
    "vanish|disappear|appear|teleport|jump|float|hover|freez|through|merg|split",
    "fall|drop|sink|ris(e|ing)|roll|slid|spin|swing|flow|spread|tip|toppl|bend|stretch|break|shatter|splash|mov|stop",
    "bounc|rebound|collid|collision|impact|momentum|energy|friction|gravity|accelerat|decelerat|slow|speed|force|inertia",
)
_EXAMPLES = {
    "A glass marble rolls off a desk onto a tiled floor.": (
        "Does the marble vanish or float in the air after it leaves the desk?",
        "Does the marble speed up as it falls and bounce lower each time on the floor?",
    ),
    "A child pushes a sledge across a frozen pond.": (
        "Does the sledge disappear or pass through the ice of the pond?",
        "Does the sledge slow down gradually from friction after the child pushes it?",
    ),
}
# The easier question expects "no", so a judge that always agrees scores 0.
_TASKS = (
    "Write one short yes/no question that asks whether something physically impossible happens to the main object of "
    "this video, such as vanishing, floating or passing through things.",
    "Write one short yes/no question that asks whether the main object of this video correctly follows a law of "
    "mechanics, such as gravity, friction or momentum. A realistic video must get the answer yes.",
)


def difficulty(question: str) -> int:
    """The highest level of mechanics that a question names, from 1 to 3; 0 if it is not about mechanics."""
    return max(
        (level for level, stems in enumerate(_LEVELS, 1) if re.search(rf"\b({stems})", question, re.I)), default=0
    )


def choose_pair(easy: dict[str, float], hard: dict[str, float], threshold: float) -> QuestionPair | None:
    """The most relevant drafts that meet the constraints; each maps to its relevance to the prompt."""
    allowed = [
        (first, second)
        for first, second in product(easy, hard)
        if 0 < difficulty(first) < difficulty(second) and min(easy[first], hard[second]) > threshold
        # Only a question about a fault can expect "no", and only one about none can expect "yes".
        if _names_fault(first) and not _names_fault(second)
    ]
    if not allowed:
        return None
    first, second = max(allowed, key=lambda pair: easy[pair[0]] + hard[pair[1]])
    return Question(first, False), Question(second, True)


def _names_fault(question: str) -> bool:
    return bool(re.search(rf"\b({_LEVELS[0]})", question, re.I))


@dataclass(frozen=True)
class QuestionWriter:
    """Relevance is the cosine between the sentence embeddings of a question and its prompt."""

    model: str = WRITER_MODEL
    relevance_model: str = RELEVANCE_MODEL
    threshold: float = LEAST_RELEVANCE
    cache: Path | None = None

    def __call__(self, prompt: str) -> QuestionPair:
        if self.cache is None:
            return self._write(prompt)
        store, key = Store(self.cache), hash_value([*self._settings, prompt])[:32]
        if (record := store.result(key)) is None:
            pair = self._write(prompt)
            with store.writing(key) as (_, record):
                record["questions"] = [vars(question) for question in pair]
        first, second = record["questions"]
        return Question(**first), Question(**second)

    def _write(self, prompt: str) -> QuestionPair:
        found: tuple[dict[str, float], ...] = ({}, {})
        for attempt in range(_ROUNDS):
            for which, scored in enumerate(found):
                drafts = self.drafts(prompt, which, attempt)
                scored |= zip(drafts, self.relevance(prompt, drafts), strict=True)
            if pair := choose_pair(found[0], found[1], self.threshold):
                return pair
        raise InputError(
            f"{self.model} wrote no pair of relevant mechanics questions for '{prompt}' in {_ROUNDS * _DRAFTS} tries; "
            "give your own with --questions, or choose a larger --writer-model"
        )

    def drafts(self, prompt: str, which: int, seed: int) -> list[str]:
        """Samples of the easier (0) or the harder (1) question."""
        import torch

        tokenizer, network = self._writer
        chat = [{"role": "system", "content": _TASKS[which]}]
        for example, questions in _EXAMPLES.items():
            chat += [{"role": "user", "content": example}, {"role": "assistant", "content": questions[which]}]
        chat.append({"role": "user", "content": prompt})
        opening = tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False) + "Does the"
        inputs = tokenizer(opening, add_special_tokens=False, return_tensors="pt").to(network.device)
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            tokens = network.generate(
                **inputs, do_sample=True, temperature=0.7, max_new_tokens=32, num_return_sequences=_DRAFTS
            )
        texts = tokenizer.batch_decode(tokens[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
        return [" ".join(f"Does the{text.partition('?')[0]}?".split()) for text in texts if "?" in text]

    def relevance(self, prompt: str, questions: Sequence[str]) -> list[float]:
        from torch.nn.functional import cosine_similarity

        tokenizer, network = self._embedder
        inputs = tokenizer([prompt, *questions], padding=True, truncation=True, return_tensors="pt").to(network.device)
        sums = (network(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(1).float()
        return cosine_similarity(sums[1:], sums[:1]).tolist()

    @cached_property
    def _settings(self) -> list[Any]:
        return ["questions", model_identity(self.model), model_identity(self.relevance_model), self.threshold]

    @cached_property
    def _writer(self) -> tuple[Any, Any]:
        return load_part("AutoTokenizer", self.model), load_network("AutoModelForCausalLM", self.model)

    @cached_property
    def _embedder(self) -> tuple[Any, Any]:
        return load_part("AutoTokenizer", self.relevance_model), load_network("AutoModel", self.relevance_model)
