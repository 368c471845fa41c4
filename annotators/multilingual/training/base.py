"""Makes the vocabulary and the untrained network from the pretrained model that they are based on."""

import json
import unicodedata
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download  # pyright: ignore[reportUnknownVariableType]
from safetensors.torch import load_file  # pyright: ignore[reportUnknownVariableType]
from torch import Tensor

from ..vocabulary import CODEBOOK, MAX_PIECES, fold
from .network import INNER_WIDTH, LAYERS, WIDTH, Layer, Network
from .trainer import Tensors

BASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_WHOLE_SCRIPTS = ("LATIN", "THAI", "SINHALA", "TAMIL", "DEVANAGARI", "ARABIC", "DIGIT")
_LEAST_SCORE = -13.0  # The log probability under which a piece of any other script is dropped.
_NAMES = {
    "mix": "attention.output.dense",
    "mix_norm": "attention.output.LayerNorm",
    "widen": "intermediate.dense",
    "narrow": "output.dense",
    "narrow_norm": "output.LayerNorm",
}


def write_vocabulary(path: Path) -> None:
    """Write the base model's pieces in lower case, with their vectors at four bits a number."""
    entries = json.loads(Path(hf_hub_download(BASE, "tokenizer.json")).read_bytes())["model"]["vocab"]
    rows = {"<s>": 0, "<unk>": 3}
    for row in sorted(range(4, len(entries) - 1), key=lambda row: -entries[row][1]):
        if _is_kept(*entries[row]):
            rows.setdefault(fold(entries[row][0]), row)  # The commonest spelling stands for the others.

    vectors = _weights()["embeddings.word_embeddings.weight"].numpy()[list(rows.values())]
    mean = vectors.mean(axis=0)
    vectors -= mean
    scales = np.sqrt((vectors**2).mean(axis=1))
    borders = (CODEBOOK[1:] + CODEBOOK[:-1]) / 2
    codes = np.zeros(vectors.shape, np.uint8)
    codes[:] = np.searchsorted(borders, vectors / scales[:, None])
    np.savez(
        path,
        pieces=np.frombuffer("\n".join(rows).encode(), np.uint8),
        scores=np.array([entries[row][1] for row in rows.values()], np.float32),
        codes=codes[:, ::2] * 16 + codes[:, 1::2],
        scales=scales,
        mean=mean,
    )


def pretrained_network(sample: Tensors) -> Network:
    """Return the base model's first layers, without the inner units that do least for a sample of posts."""
    whole = _first_layers()
    state, activity = whole.state_dict(), list[Tensor]()
    for layer in whole.modules():
        if isinstance(layer, Layer):
            layer.narrow.register_forward_pre_hook(lambda _, inputs: activity.append(inputs[0][sample.present]))
    with torch.no_grad():
        whole(sample.vectors, sample.shapes, sample.present)
    for number, units in enumerate(activity):
        widen, narrow = f"layers.{number}.widen", f"layers.{number}.narrow"
        effects = state[f"{narrow}.weight"]
        ranked = (units.var(0) * effects.square().sum(0)).argsort(descending=True)
        kept, dropped = ranked[:INNER_WIDTH], ranked[INNER_WIDTH:]
        state[f"{narrow}.bias"] += effects[:, dropped] @ units.mean(0)[dropped]
        state[f"{narrow}.weight"] = effects[:, kept]
        state |= {name: state[name][kept] for name in (f"{widen}.weight", f"{widen}.bias")}
    network = Network()
    network.load_state_dict(state)
    return network


def _first_layers() -> Network:
    weights, network = _weights(), Network(inner_width=4 * WIDTH)
    positions = weights["embeddings.position_embeddings.weight"][:MAX_PIECES]
    state = network.state_dict() | {"positions": positions + weights["embeddings.token_type_embeddings.weight"][0]}
    for part in "weight", "bias":
        state[f"norm.{part}"] = weights[f"embeddings.LayerNorm.{part}"]
        for number in range(LAYERS):
            ours, theirs = f"layers.{number}", f"encoder.layer.{number}"
            thirds = [weights[f"{theirs}.attention.self.{third}.{part}"] for third in ("query", "key", "value")]
            state[f"{ours}.attend.{part}"] = torch.cat(thirds)
            state |= {f"{ours}.{name}.{part}": weights[f"{theirs}.{old}.{part}"] for name, old in _NAMES.items()}
    network.load_state_dict(state)
    return network


def _weights() -> dict[str, Tensor]:
    return load_file(hf_hub_download(BASE, "model.safetensors"))


def _is_kept(piece: str, score: float) -> bool:
    letters = piece.removeprefix("▁")
    if len(letters) <= 1 or piece == "▁12:00":
        return True
    if any(unicodedata.category(letter)[0] not in "LMN" for letter in letters):
        return False  # Signs are always split from words.
    return score > _LEAST_SCORE or unicodedata.name(letters[0], "").startswith(_WHOLE_SCRIPTS)
