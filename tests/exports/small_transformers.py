"""Further architectures from Transformers, cut down to two narrow layers with seeded random weights."""

from functools import partial

from published import positional
from saving import export_torch, save_calls

TEXT = {"vocab_size": 200, "hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2, "num_attention_heads": 4}
SPEECH = TEXT | {"conv_dim": [32] * 7}
# model type: (the configuration, what it reads)
ARCHITECTURES = {
    "llama": (TEXT | {"num_key_value_heads": 2}, "text"),
    "gpt_neox": (TEXT, "text"),
    "t5": ({"vocab_size": 200, "d_model": 64, "d_kv": 16, "d_ff": 96, "num_layers": 2, "num_heads": 4}, "text"),
    "deberta-v2": (TEXT | {"relative_attention": True, "position_buckets": 8, "pos_att_type": ["p2c", "c2p"]}, "text"),
    "mpnet": (TEXT, "text"),
    "convbert": (TEXT | {"embedding_size": 32}, "text"),
    "wav2vec2": (SPEECH, "sound"),
    "wavlm": (SPEECH, "sound"),
    "dinov2": (TEXT | {"image_size": 56}, "picture"),
}


def export(model_type, folder):
    import torch
    from transformers import AutoConfig, AutoModel

    options, reads = ARCHITECTURES[model_type]
    torch.manual_seed(0)
    model = AutoModel.from_config(AutoConfig.for_model(model_type, initializer_range=0.1, **options))

    def forward(m, x):
        if reads != "text":
            return m(x).last_hidden_state
        decoder = {"decoder_input_ids": x[:, :5]} if m.config.is_encoder_decoder else {}
        return m(x, attention_mask=(x > 20).long(), **decoder).last_hidden_state

    first, second = {
        "text": (torch.randint(21, 200, (2, 12)), torch.randint(21, 200, (3, 25)).index_fill(1, torch.tensor(24), 0)),
        "sound": (torch.randn(2, 4000), torch.randn(1, 7001)),
        "picture": (torch.randn(2, 3, 70, 70), torch.randn(1, 3, 84, 70)),
    }[reads]
    axes = {"x": {0: "batch", 2 if reads == "picture" else 1: "length"}}
    export_torch(folder, positional(model, forward), {"x": first}, dynamo=False, axes=axes)
    save_calls(folder, [first], [second])


EXPORTS = {f"small-{model_type}": partial(export, model_type) for model_type in ARCHITECTURES}
