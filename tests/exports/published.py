"""Models with published weights, from Hugging Face."""

import shutil
from functools import partial

import numpy as np
import onnx
from saving import export_torch, save_calls

from ulna_bench.pictures import random_pictures

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
GENERATED_TOKENS = 20


def positional(model, function):
    """A module that computes function(model, *inputs), as exporters want tensors alone, in and out."""
    import torch

    class Wrapper(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = model

        def forward(self, a, b=None, c=None):
            return function(self.model, *(x for x in (a, b, c) if x is not None))

    return Wrapper()


def sentences(batch, length, count):
    """Token numbers, a mask that pads the last sentence, and segment numbers: the first `count` of these."""
    import torch

    ids = torch.from_numpy(np.random.default_rng(length).integers(1000, 20000, (batch, length)))
    mask = torch.ones_like(ids)
    mask[-1, -2:] = 0
    segments = (torch.arange(length) >= length // 2).long().repeat(batch, 1)
    return [ids, mask, segments][:count]


def save_sentences(folder, count):
    save_calls(folder, sentences(1, 128, count), sentences(3, 11, count))


def text_encoder(repository, count, folder, *, dynamo):
    from transformers import AutoModel

    names = ["input_ids", "attention_mask", "token_type_ids"][:count]
    model = AutoModel.from_pretrained(repository)
    wrapper = positional(model, lambda m, *inputs: m(**dict(zip(names, inputs, strict=True))).last_hidden_state)
    inputs = dict(zip(names, sentences(2, 16, count), strict=True))
    axes = {name: {0: "batch", 1: "length"} for name in names}
    export_torch(folder, wrapper, inputs, dynamo=dynamo, axes=axes, outputs=["last_hidden_state"])
    save_sentences(folder, count)


def minilm_processed(folder, *, optimize, quantize):
    """Starts from the published ONNX file, whose attention the optimiser recognises."""
    from huggingface_hub import hf_hub_download
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    path = folder / "model.onnx"
    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)
    if optimize:
        optimized = optimize_model(str(path), "bert", num_heads=12, hidden_size=384, opt_level=0)
        if not optimized.get_fused_operator_statistics()["Attention"]:
            raise RuntimeError("the optimiser fused no attention")
        optimized.save_model_to_file(str(path))
    if quantize:
        quantize_dynamic(path, path, extra_options={"DefaultTensorType": 1})
        # Rounding moves the last layer's output so far that only an early layer's makes a sharp check.
        proto = onnx.load(path)
        first_layer = "/encoder/layer.0/output/LayerNorm/Add_1_output_0"
        proto.graph.output.append(onnx.helper.make_tensor_value_info(first_layer, onnx.TensorProto.FLOAT, None))
        onnx.save(proto, path)
    save_sentences(folder, 3)


def minilm_four_bits(folder):
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    text_encoder(MINILM, 3, folder, dynamo=False)
    path = str(folder / "model.onnx")
    quantizer = MatMulNBitsQuantizer(onnx.load(path), block_size=32, op_types_to_quantize=("MatMul", "Gather"))
    quantizer.process()
    quantizer.model.save_model_to_file(path)


def gpt2(folder):
    import torch
    from transformers import AutoModelForCausalLM, DynamicCache

    class Step(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = AutoModelForCausalLM.from_pretrained("openai-community/gpt2", attn_implementation="eager")

        def forward(self, ids, mask, positions, *past):
            cache = DynamicCache()
            for layer in range(len(past) // 2):
                cache.update(past[2 * layer], past[2 * layer + 1], layer)
            result = self.model(ids, attention_mask=mask, position_ids=positions, past_key_values=cache, use_cache=True)
            return result.logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))

    def tokens(ids, seen):
        total = seen + len(ids)
        return [torch.tensor([ids]), torch.ones(1, total, dtype=torch.int64), torch.arange(seen, total)[None]]

    parts = [f"{layer}.{kind}" for layer in range(12) for kind in ("key", "value")]
    prompt = [464, 2068, 7586, 21831, 18045]
    inputs = dict(zip(["input_ids", "attention_mask", "position_ids"], tokens(prompt, 3), strict=True))
    axes = {name: {0: "batch", 1: "total" if name == "attention_mask" else "length"} for name in inputs}
    for part in parts:
        inputs[f"past_key_values.{part}"] = torch.zeros(1, 12, 3, 64)
        axes[f"past_key_values.{part}"] = {0: "batch", 2: "past"}
    outputs = ["logits", *(f"present.{part}" for part in parts)]
    export_torch(folder, Step(), inputs, dynamo=False, axes=axes, outputs=outputs)
    following = np.random.default_rng(0).integers(0, 5000, GENERATED_TOKENS).tolist()
    save_calls(
        folder,
        tokens(prompt, 0) + [torch.zeros(1, 12, 0, 64)] * len(parts),
        *(tokens([token], len(prompt) + step) for step, token in enumerate(following)),
    )


def whisper(folder, *, decoder):
    import torch
    from transformers import WhisperForConditionalGeneration

    model = WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny")
    torch.manual_seed(0)
    if not decoder:
        features = 0.5 * torch.randn(1, 80, 3000)
        wrapper = positional(model.model.encoder, lambda m, x: m(x).last_hidden_state)
        export_torch(folder, wrapper, {"input_features": features}, dynamo=False)
        save_calls(folder, [features])
        return

    def decode(m, ids, heard):
        return m.proj_out(m.model.decoder(ids, encoder_hidden_states=heard).last_hidden_state)

    ids, heard = torch.tensor([[50258, 50259, 50359, 50363, 2425, 11]]), torch.randn(1, 1500, 384)
    inputs = {"input_ids": ids, "encoder_hidden_states": heard}
    export_torch(folder, positional(model, decode), inputs, dynamo=False, axes={"input_ids": {1: "length"}})
    save_calls(folder, [ids, heard], [ids[:, :1], heard])


def picture():
    import torch

    return torch.from_numpy(random_pictures(np.random.default_rng(0), 1)).permute(0, 3, 1, 2).contiguous()


def vit(folder):
    from transformers import AutoModelForImageClassification

    model = AutoModelForImageClassification.from_pretrained("google/vit-base-patch16-224")
    export_torch(folder, positional(model, lambda m, x: m(x).logits), {"pixel_values": picture()}, dynamo=False)
    save_calls(folder, [picture()])


def detr(folder):
    from transformers import AutoModelForObjectDetection

    model = AutoModelForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    wrapper = positional(model, lambda m, x: m(x)[:2])
    axes = {"pixel_values": {2: "height", 3: "width"}}
    export_torch(folder, wrapper, {"pixel_values": picture()}, dynamo=False, axes=axes, outputs=["logits", "boxes"])
    save_calls(folder, [picture()], [picture()[:, :, :130, :200]])


def piper(folder):
    from huggingface_hub import hf_hub_download

    voice = hf_hub_download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
    shutil.copyfile(voice, folder / "model.onnx")
    phonemes = np.array([[1, 0, 20, 0, 59, 0, 24, 0, 120, 0, 27, 0, 100, 0, 3, 0, 35, 0, 62, 0, 24, 0, 17, 0, 2]])
    noiseless = np.array([0, 1, 0], np.float32)
    save_calls(folder, [phonemes, np.array([phonemes.size]), noiseless])


EXPORTS = {
    "gpt2-kv": gpt2,
    "minilm": partial(text_encoder, MINILM, 3, dynamo=False),
    "minilm-dynamo": partial(text_encoder, MINILM, 3, dynamo=True),
    "minilm-optimized": partial(minilm_processed, optimize=True, quantize=False),
    "minilm-quantized": partial(minilm_processed, optimize=False, quantize=True),
    "minilm-optimized-quantized": partial(minilm_processed, optimize=True, quantize=True),
    "minilm-4-bit": minilm_four_bits,
    "piper": piper,
    "distilbert": partial(text_encoder, "distilbert/distilbert-base-uncased", 2, dynamo=False),
    "whisper-encoder": partial(whisper, decoder=False),
    "whisper-decoder": partial(whisper, decoder=True),
    "detr": detr,
    "vit": vit,
}
