"""Exports an architecture from PyTorch with seeded random weights: build_onnx ARCHITECTURE float32 FOLDER."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ulna_bench.pictures import SIDE, random_pictures

TOKENS = 128


def pictures(rng: np.random.Generator, count: int, side: int = SIDE) -> Any:
    return torch.from_numpy(random_pictures(rng, count, side)).permute(0, 3, 1, 2).contiguous()


def create(architecture: str, rng: np.random.Generator) -> tuple[Any, dict[str, Any], str]:
    """The model, its inputs by name, and the name of its output. Each library takes seconds to import."""
    if architecture == "minilm_l6":
        from transformers import BertConfig, BertModel

        config = BertConfig(hidden_size=384, num_hidden_layers=6, num_attention_heads=12, intermediate_size=1536)
        config.use_cache = False
        position = torch.arange(TOKENS)[None]
        tokens = {
            "input_ids": torch.from_numpy(rng.integers(1000, config.vocab_size, (1, TOKENS))),
            "attention_mask": (position < TOKENS - 8).long(),
            "token_type_ids": (position >= TOKENS // 2).long(),
        }
        return BertModel(config, add_pooling_layer=False), tokens, "last_hidden_state"
    if architecture == "vit_s16":
        import timm

        return timm.create_model("vit_small_patch16_224"), {"x": pictures(rng, 1)}, "logits"
    import torchvision

    return torchvision.models.get_model(architecture), {"x": pictures(rng, 1)}, "logits"


def imitate_training(model: Any, rng: np.random.Generator, side: int = SIDE) -> None:
    # A fresh model's biases and scales are all 0 or 1, and exporters drop or merge those.
    for name, parameter in model.named_parameters():
        if name.endswith("layer_scale"):
            parameter.fill_(0.2)  # It starts at 1e-6, which would hide every block from the check.
        if parameter.ndim == 1:
            parameter += 0.02 * torch.randn_like(parameter)
    # Measured statistics keep the activations alive. Offsets of 0 would make a deep network amplify rounding.
    norms = [module for module in model.modules() if isinstance(module, torch.nn.BatchNorm2d)]
    for norm in norms:
        norm.momentum = 1.0
        norm.bias.fill_(1.0)
    if norms:
        model.train()(pictures(rng, 8, side))
    model.eval()


def main(architecture: str, folder: Path) -> None:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    model, inputs, output = create(architecture, rng)
    with torch.no_grad():
        imitate_training(model, rng)
    path = folder / "model.onnx"
    torch.onnx.export(model, (), path, kwargs=inputs, output_names=[output], external_data=False)
    for index, tensor in enumerate(inputs.values()):
        np.save(folder / f"input_{index}.npy", tensor.numpy())


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[3]))
