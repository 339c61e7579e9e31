"""Ranks sentences by how near their meaning is to a query's, with all-MiniLM-L6-v2.

pip install "tokenizers>=1" huggingface_hub
hf download Xenova/all-MiniLM-L6-v2 onnx/model.onnx tokenizer.json --local-dir minilm
python embed.py minilm "What do kittens eat?" "The train was late." "Young cats drink milk."
"""

import sys

import numpy as np
from tokenizers import Padding, Tokenizer

import ulna

folder, query, *sentences = sys.argv[1:]
tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json").compile()
program = ulna.compile(f"{folder}/onnx/model.onnx")

encodings = tokenizer.encode_batch([query, *sentences], padding=Padding())
mask = np.array([encoding.attention_mask for encoding in encodings])
ids = np.array([encoding.ids for encoding in encodings])
[tokens] = program.run({"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})

# A sentence's vector is the mean of its tokens', padding aside, scaled to a length of 1.
vectors = (tokens * mask[:, :, None]).sum(axis=1)
vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)

for similarity, sentence in sorted(zip(vectors[1:] @ vectors[0], sentences, strict=True), reverse=True):
    print(f"{similarity:.4f} {sentence}")
