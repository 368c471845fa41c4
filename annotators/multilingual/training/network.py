"""The neural network in PyTorch: a small BERT encoder, with answers for the post and for each word piece."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from ..answers import PIECE_ANSWERS, POST_ANSWERS
from ..vocabulary import MAX_PIECES, SHAPES

LAYERS, WIDTH, HEADS, INNER_WIDTH = 6, 384, 12, 1152
EPSILON = 1e-12


class Layer(nn.Module):
    def __init__(self, inner_width: int) -> None:
        super().__init__()
        self.attend = nn.Linear(WIDTH, 3 * WIDTH)
        self.mix = nn.Linear(WIDTH, WIDTH)
        self.mix_norm = nn.LayerNorm(WIDTH, EPSILON)
        self.widen = nn.Linear(WIDTH, inner_width)
        self.narrow = nn.Linear(inner_width, WIDTH)
        self.narrow_norm = nn.LayerNorm(WIDTH, EPSILON)

    def forward(self, states: Tensor, padding: Tensor) -> Tensor:
        # Written out, since PyTorch's own attention is half as fast to train in bfloat16 on a CPU.
        query, key, value = self.attend(states).view(*states.shape[:2], 3, HEADS, -1).permute(2, 0, 3, 1, 4)
        scores = query @ key.transpose(-1, -2) * (WIDTH / HEADS) ** -0.5
        attended = (scores + padding[:, None, None].to(scores.dtype)).softmax(-1) @ value
        states = self.mix_norm(states + self.mix(attended.transpose(1, 2).flatten(2)))
        return self.narrow_norm(states + self.narrow(gelu(self.widen(states))))


class Network(nn.Module):
    def __init__(self, inner_width: int = INNER_WIDTH) -> None:
        super().__init__()
        self.positions = nn.Parameter(torch.zeros(MAX_PIECES, WIDTH))
        self.shapes = nn.Parameter(torch.zeros(SHAPES, WIDTH))
        self.norm = nn.LayerNorm(WIDTH, EPSILON)
        self.layers = nn.ModuleList(Layer(inner_width) for _ in range(LAYERS))
        self.post = nn.Linear(2 * WIDTH, sum(map(len, POST_ANSWERS.values())))
        self.piece = nn.Linear(WIDTH, sum(map(len, PIECE_ANSWERS.values())))

    def forward(self, vectors: Tensor, shapes: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """Score every answer for each post, and for each piece. `present` is false where a post is padded."""
        padding = ~present * -1e4
        states = self.norm(vectors + self.shapes[shapes] + self.positions[: vectors.shape[1]])
        for layer in self.layers:
            states = layer(states, padding)
        mean = (states * present[..., None]).sum(1) / present.sum(1, keepdim=True)
        peak = (states + padding[..., None]).amax(1)
        return self.post(torch.cat([mean, peak], 1)).float(), self.piece(states).float()
