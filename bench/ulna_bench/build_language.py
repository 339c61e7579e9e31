"""Exports a language model that takes any shape, with seeded random weights: build_language minilm|gpt2 TYPE FOLDER."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ulna_bench.build_onnx import imitate_training
from ulna_bench.suite import MINILM_GRID

PROMPT_TOKENS = 32


def export(
    model: Any, call: Callable[..., Any], inputs: Sequence[Any], axes: dict[str, Any], outputs: list[str], path: Path
) -> None:
    """`axes` has each input's name, with those of its dynamic axes."""

    class Positional(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, *tensors: Any) -> Any:
            return call(*tensors)

    options = {"input_names": list(axes), "output_names": outputs, "dynamic_axes": axes, "opset_version": 17}
    torch.onnx.export(Positional().eval(), tuple(inputs), path, dynamo=False, **options)


def save_inputs(folder: Path, inputs: Sequence[Any]) -> None:
    folder.mkdir()
    for index, tensor in enumerate(inputs):
        np.save(folder / f"input_{index}.npy", tensor.numpy())


def minilm(precision: str, path: Path, rng: np.random.Generator) -> None:
    from transformers import BertConfig, BertModel

    def padded_batch(batch: int, length: int) -> list[Any]:
        """The first sentence fills the length, and the others at least half of it."""
        lengths = np.append(length, rng.integers(length // 2, length + 1, batch - 1))
        mask = (np.arange(length) < lengths[:, None]).astype(np.int64)
        return [torch.from_numpy(x) for x in (rng.integers(1000, 30000, mask.shape) * mask, mask, 0 * mask)]

    def encode(ids: Any, mask: Any, segments: Any) -> Any:
        return model(input_ids=ids, attention_mask=mask, token_type_ids=segments).last_hidden_state

    config = BertConfig(hidden_size=384, num_hidden_layers=6, num_attention_heads=12, intermediate_size=1536)
    model = BertModel(config, add_pooling_layer=False)
    imitate_training(model, rng)
    axes = {name: {0: "batch", 1: "length"} for name in ("input_ids", "attention_mask", "token_type_ids")}
    export(model, encode, padded_batch(4, 16), axes, ["last_hidden_state"], path)
    if precision == "int8":
        from onnxruntime.quantization import quantize_dynamic

        quantize_dynamic(path, path)
    for batch, length in MINILM_GRID:
        save_inputs(path.parent / f"{batch}x{length}", padded_batch(batch, length))


def gpt2(path: Path, rng: np.random.Generator) -> None:
    from transformers import AutoModelForCausalLM, DynamicCache, GPT2Config

    def step(ids: Any, mask: Any, positions: Any, *past: Any) -> Any:
        cache = DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        result = model(ids, attention_mask=mask, position_ids=positions, past_key_values=cache, use_cache=True)
        return result.logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))

    def tokens(count: int, seen: int) -> list[Any]:
        ids = torch.from_numpy(rng.integers(0, 50000, (1, count)))
        return [ids, torch.ones(1, seen + count, dtype=torch.int64), torch.arange(seen, seen + count)[None]]

    model = AutoModelForCausalLM.from_config(GPT2Config(), attn_implementation="eager")
    imitate_training(model, rng)
    past = step(*tokens(PROMPT_TOKENS, 0))[1:]
    parts = [f"{layer}.{kind}" for layer in range(len(past) // 2) for kind in ("key", "value")]
    lengths = {"input_ids": "length", "attention_mask": "total", "position_ids": "length"}
    axes = {name: {0: "batch", 1: length} for name, length in lengths.items()}
    axes |= {f"past_key_values.{part}": {0: "batch", 2: "past"} for part in parts}
    outputs = ["logits", *(f"present.{part}" for part in parts)]
    export(model, step, [*tokens(5, PROMPT_TOKENS), *past], axes, outputs, path)
    save_inputs(path.parent / "decode", [*tokens(1, PROMPT_TOKENS), *past])


def main(architecture: str, precision: str, folder: Path) -> None:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    with torch.no_grad():
        if architecture == "gpt2":
            gpt2(folder / "any_shape.onnx", rng)
        else:
            minilm(precision, folder / "any_shape.onnx", rng)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
