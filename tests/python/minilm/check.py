"""The example that embeds sentences, against ONNX Runtime on each sentence alone."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

EXAMPLE = Path(__file__).parents[3] / "examples/python/embed.py"


def test_embed():
    model, tokens = (hf_hub_download("Xenova/all-MiniLM-L6-v2", name) for name in ("onnx/model.onnx", "tokenizer.json"))
    session, tokenizer = onnxruntime.InferenceSession(model), Tokenizer.from_file(tokens).compile()

    def embed(sentence):
        ids = np.array([tokenizer.encode(sentence, padding=None).ids])
        feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = session.run(None, feeds)[0][0].mean(axis=0)
        return mean / np.linalg.norm(mean)

    query = "What do kittens eat?"
    sentences = ["The train to the coast was late again this morning.", "Young cats drink milk.", "Dogs bark."]
    printed = subprocess.check_output([sys.executable, EXAMPLE, Path(tokens).parent, query, *sentences], text=True)
    scores, ranked = zip(*(line.split(maxsplit=1) for line in printed.splitlines()), strict=True)
    assert ranked == (sentences[1], sentences[2], sentences[0])
    np.testing.assert_allclose(np.float32(scores), [embed(query) @ embed(sentence) for sentence in ranked], atol=1e-4)
