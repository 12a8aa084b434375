"""SAM 2.1 (Ravi et al., 2024) as a `Detector`: it follows whatever a point lies on, round or not."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np
import torch

from ..pretrained import load_network
from ..tracking import Detections, Hints, LearnedDetector
from ..tracking.discs import CERTAIN, RADIUS, SCORE

_MEAN, _DEVIATION = np.array([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]], np.float32)  # ImageNet's
_REMEMBERED = 16  # frames: the model attends to no older ones but the prompted one
_SIGMA = 0.25  # of a pixel of the model's mask
_POINT, _BOX = [1], [2, 3]  # the model's labels for a click, and for a box's corners

Prompt = tuple[list[tuple[float, float]], list[int]]  # places in pixels, and their labels


@dataclass(frozen=True)
class Sam2Detector:
    """`model` is a hub id or a folder. With no points, it follows the balls that the built-in detector first sees.

    A disc has its mask's centroid and area. It runs on a GPU if there is one.
    """

    model: str = "facebook/sam2.1-hiera-tiny"

    def start(self, hints: Hints) -> Callable[[np.ndarray], Detections]:
        return _Following(_network(self.model), hints)


@cache
def _network(name: str) -> Any:
    return load_network("Sam2VideoModel", name)


class _Following:
    """One clip. The things that are prompted in one frame share a session."""

    def __init__(self, network: Any, hints: Hints) -> None:
        self.network, self.time = network, 0
        self.sessions: list[_Session] = []
        self.prompts: dict[int, list[Prompt]] = {}
        for x, y, frame in hints.points:
            self.prompts.setdefault(frame, []).append(([(x, y)], _POINT))
        self.find = LearnedDetector().start(hints)

    def __call__(self, block: np.ndarray) -> Detections:
        if not self.prompts:
            self._prompt_with_balls(self.find(block))
        rows: list[list[np.ndarray]] = [[] for _ in block]
        for t, frame in enumerate(block):
            if prompts := self.prompts.get(self.time + t):
                self.sessions.append(_Session(self.network, prompts, frame.shape))
                backward = _Session(self.network, prompts, frame.shape)
                for earlier in range(t, -1, -1) if t else ():
                    rows[earlier] += backward.step(block[earlier])[: len(prompts) * (earlier < t)]
            rows[t] += [disc for session in self.sessions for disc in session.step(frame)]
        self.time += len(block)
        return Detections.of(rows)

    def _prompt_with_balls(self, found: Detections) -> None:
        sure = found.where(found.discs[:, SCORE] > CERTAIN)
        for t in sure.frames[:1].tolist():
            circles = sure.discs[sure.rows(t), : RADIUS + 1].tolist()
            self.prompts[self.time + t] = [([(x - r, y - r), (x + r, y + r)], _BOX) for x, y, r in circles]


class _Session:
    def __init__(self, network: Any, prompts: Sequence[Prompt], shape: tuple[int, ...]) -> None:
        from transformers import Sam2VideoInferenceSession

        self.network, self.time, self.side = network, 0, network.config.image_size
        self.state: Any = Sam2VideoInferenceSession(inference_device=network.device, dtype=network.dtype)
        for number, (places, labels) in enumerate(prompts):
            points = torch.tensor(places) * self.side / torch.tensor(shape[1::-1])
            inputs = {"point_coords": points.float()[None, None], "point_labels": torch.tensor([[labels]])}
            self.state.add_point_inputs(self.state.obj_id_to_idx(number), 0, inputs)
        self.state.obj_with_new_inputs = list(range(len(prompts)))

    @torch.no_grad()
    def step(self, frame: np.ndarray) -> list[np.ndarray]:
        """The rows that `Detections.of` takes, for the things that the next frame shows."""
        pixels = (cv2.resize(frame, (self.side, self.side)) - _MEAN) / _DEVIATION
        output = self.network(self.state, self.time, torch.from_numpy(pixels).permute(2, 0, 1))
        self.state.processed_frames[self.time] = None  # its count is still read
        for outputs in self.state.output_dict_per_obj.values():
            outputs["non_cond_frame_outputs"].pop(self.time - _REMEMBERED, None)
        self.time += 1
        discs, scores = [], output.object_score_logits.float().sigmoid().flatten().tolist()
        for logits, score in zip(output.pred_masks[:, 0].float().cpu().numpy(), scores, strict=True):
            moments = cv2.moments((cv2.resize(logits, frame.shape[1::-1]) > 0).view(np.uint8))
            if area := moments["m00"]:
                x, y, sigma = moments["m10"] / area, moments["m01"] / area, _SIGMA * max(frame.shape) / len(logits)
                discs.append(np.array([x + 0.5, y + 0.5, np.sqrt(area / np.pi), score, sigma, 1]))
        return discs
