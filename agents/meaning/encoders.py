"""Embedding models: from a text's tokens to one vector."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer

MAX_TOKENS = 128
MOST_THREADS = 4
_HEAD_SIZE = 32
_BATCH_TOKENS = 400

Array = NDArray[Any]


def encode(texts: Sequence[str], *, tokenizer: Path, weights: Path) -> list[Array]:
    """Returns, for each text, the mean of its tokens' vectors."""
    tokens = _tokens(texts, tokenizer)
    is_onnx = weights.suffix == ".onnx"
    model = _onnx(weights) if is_onnx else _Bert(weights)
    by_length = defaultdict(list)
    for number, ids in enumerate(tokens):
        by_length[len(ids)].append(number)
    batches = []
    for length, numbers in by_length.items():
        # A quantised model scales a batch as a whole, so a text's vector would depend on its neighbours.
        size = 1 if is_onnx else _BATCH_TOKENS // length
        batches += [numbers[start : start + size] for start in range(0, len(numbers), size)]
    found: dict[int, Array] = {}
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
        means = pool.map(lambda batch: model(np.array([tokens[n] for n in batch], np.int64)).mean(1), batches)
        for batch, vectors in zip(batches, means, strict=True):
            found.update(zip(batch, vectors, strict=True))
    return [found[number] for number in range(len(texts))]


def _tokens(texts: Sequence[str], path: Path) -> list[list[int]]:
    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    return [tokenizer.encode(text).ids for text in texts]


def _onnx(path: Path) -> Callable[[Array], Array]:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    return lambda ids: np.asarray(
        session.run(
            None,
            {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)},
        )[0]
    )


class _Bert:
    """MiniLM from its published weights. Of its large vocabulary, only the rows in use are read."""

    def __init__(self, path: Path) -> None:
        file: Any = safe_open(path, "numpy")
        names, vocabulary = file.keys(), "embeddings.word_embeddings.weight"
        self.vocabulary = file.get_slice(vocabulary)
        self.weights = {name: file.get_tensor(name) for name in names if name != vocabulary}
        self.depth = sum(name.endswith("query.weight") for name in names)

    def __call__(self, ids: Array) -> Array:
        count, length = ids.shape
        x = np.stack([self.vocabulary[int(token) : int(token) + 1][0] for token in ids.flat])
        x += np.tile(self.weights["embeddings.position_embeddings.weight"][:length], (count, 1))
        x = self._normalised("embeddings", x + self.weights["embeddings.token_type_embeddings.weight"][0])
        for number in range(self.depth):
            layer = f"encoder.layer.{number}"
            dense = partial(self._dense, layer)
            query, key, value = (
                dense(f"attention.self.{part}", x).reshape(count, length, -1, _HEAD_SIZE).swapaxes(1, 2)
                for part in ("query", "key", "value")
            )
            attention = query @ key.swapaxes(2, 3) / _HEAD_SIZE**0.5
            attention = np.exp(attention - attention.max(-1, keepdims=True))
            mixed = (attention @ value / attention.sum(-1, keepdims=True)).swapaxes(1, 2).reshape(x.shape)
            x = self._normalised(f"{layer}.attention.output", x + dense("attention.output.dense", mixed))
            wide = dense("intermediate.dense", x)
            wide *= 0.5 + 0.5 * np.tanh(wide * (0.7978846 + 0.0356774 * wide * wide))  # GELU
            x = self._normalised(f"{layer}.output", x + dense("output.dense", wide))
        return x.reshape(count, length, -1)

    def _dense(self, layer: str, part: str, x: Array) -> Array:
        return np.asarray(x @ self.weights[f"{layer}.{part}.weight"].T + self.weights[f"{layer}.{part}.bias"])

    def _normalised(self, part: str, x: Array) -> Array:
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-12)
        return np.asarray(
            x * self.weights[f"{part}.LayerNorm.weight"] + self.weights[f"{part}.LayerNorm.bias"]
        )
