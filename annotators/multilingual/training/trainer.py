"""Fits the network to its targets by gradient descent, on a CPU."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..answers import PIECE_COLUMNS, POST_COLUMNS
from ..vocabulary import UNKNOWN, Vocabulary
from .network import Network
from .targets import Targets

BATCH_SIZE = 48

_HIDDEN_SHARE = 0.04  # Of the pieces, which are hidden so that the network learns to read from context too.
_WARM_UP = 0.05  # The share of the steps over which the learning rate rises. It then falls to nothing.
_POST_WEIGHTS = {"report": 1.5, "level": 1.0, "incident": 1.0, "status": 0.5}
_PIECE_WEIGHTS = {"place": 0.35, "role": 0.1, "cue": 0.1, "own_level": 0.05}


class Tensors(NamedTuple):
    """Posts that are padded to one length."""

    vectors: Tensor
    shapes: Tensor
    present: Tensor
    post: Tensor
    each_piece: Tensor


def batch_of(posts: Sequence[Targets], vocabulary: Vocabulary, hiding: np.random.Generator | None = None) -> Tensors:
    lengths = np.array([len(post.pieces.ids) for post in posts])
    size = len(posts), -(-lengths.max() // 4) * 4  # PyTorch compiles its kernels anew for each size.
    ids, shapes = np.zeros(size, np.int64), np.zeros(size, np.int64)
    each_piece = np.zeros((*size, posts[0].each_piece.shape[1]), np.float32)
    present = np.less(np.arange(int(size[1])), lengths[:, None])
    ids[present] = np.concatenate([post.pieces.ids for post in posts])
    shapes[present] = np.concatenate([post.pieces.shapes for post in posts])
    each_piece[present] = np.concatenate([post.each_piece for post in posts])
    if hiding:
        ids[:, 1:][hiding.random(size)[:, 1:] < _HIDDEN_SHARE] = UNKNOWN
    arrays = vocabulary.vectors(ids), shapes, present, np.stack([post.post for post in posts]), each_piece
    return Tensors(*map(torch.as_tensor, arrays))


def fit(network: Network, posts: Sequence[Targets], vocabulary: Vocabulary, learning_rate: float) -> Iterator[float]:
    """Go once through the posts, and yield each batch's loss. To learn from a post more than once, repeat it."""
    batches, hiding = _batches(posts), np.random.default_rng(0)
    optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    has_bfloat16 = torch.cpu._is_avx512_bf16_supported()  # pyright: ignore[reportPrivateUsage]
    for step, some in enumerate(batches):
        done = (step + 0.5) / len(batches)
        optimiser.param_groups[0]["lr"] = learning_rate * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
        batch = batch_of(some, vocabulary, hiding)
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16):
            post, each_piece = network(batch.vectors, batch.shapes, batch.present)
        loss = _loss(post, batch.post, POST_COLUMNS, _POST_WEIGHTS)
        loss += _loss(each_piece, batch.each_piece, PIECE_COLUMNS, _PIECE_WEIGHTS)
        optimiser.zero_grad()
        loss.backward()  # pyright: ignore[reportUnknownMemberType]
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0, foreach=True)
        optimiser.step()  # pyright: ignore[reportUnknownMemberType]
        yield loss.item()


def _batches(posts: Sequence[Targets]) -> list[list[Targets]]:
    """Deal the posts into batches of like length, in a random order."""
    chance = random.Random(0)
    ordered = sorted(posts, key=lambda post: (len(post.pieces.ids) + 3) // 4 + chance.random())
    batches = [ordered[start : start + BATCH_SIZE] for start in range(0, len(ordered), BATCH_SIZE)]
    chance.shuffle(batches)
    return batches


def _loss(scores: Tensor, wanted: Tensor, columns: dict[str, slice], weights: dict[str, float]) -> Tensor:
    """Return the cross-entropy of all the questions, for each post."""
    logs = [weights[question] * scores[..., where].log_softmax(-1) for question, where in columns.items()]
    return -(wanted * torch.cat(logs, -1)).sum() / BATCH_SIZE
