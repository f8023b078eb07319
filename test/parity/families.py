"""A tiny config.json for each family. No size is a multiple of a vector's width."""

from harness.models import TINY_LLAMA

LLAMA3_ROPE = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    # With a head of 14, some frequencies are kept, some blended and some divided.
    "original_max_position_embeddings": 64,
}

FAMILIES = {
    "llama2": TINY_LLAMA
    | {
        "num_key_value_heads": 6,
        "tie_word_embeddings": False,
        # The letter "a", so that the examples hold it. Its row gets no gradient.
        "pad_token_id": 64,
        "rope_scaling": None,
    },
    "llama3": TINY_LLAMA
    | {"head_dim": 14, "rope_theta": 500.0, "rope_scaling": LLAMA3_ROPE},
    "llama3-v5-biases": TINY_LLAMA
    | {
        "head_dim": 14,
        "rope_parameters": LLAMA3_ROPE | {"rope_theta": 700.0},
        "attention_bias": True,
        "mlp_bias": True,
        "tie_word_embeddings": False,
    },
    "smollm2": TINY_LLAMA
    | {
        "hidden_size": 54,
        "num_hidden_layers": 3,
        "num_attention_heads": 9,
        "num_key_value_heads": 3,
        "rope_theta": 100000,
        "rope_interleaved": False,
        "is_llama_config": True,
        "pretraining_tp": 1,
        "pad_token_id": 65,
    },
    "mistral": TINY_LLAMA
    | {
        "model_type": "mistral",
        "head_dim": 10,
        "num_key_value_heads": 1,
        "sliding_window": 37,
        "tie_word_embeddings": False,
    },
    "qwen2": TINY_LLAMA
    | {
        "model_type": "qwen2",
        "rope_theta": 1e6,
        "rms_norm_eps": 1e-6,
        # As published: a window that is switched off.
        "sliding_window": 19,
        "use_sliding_window": False,
        "max_window_layers": 1,
    },
    "qwen2.5-v5": TINY_LLAMA
    | {
        "model_type": "qwen2",
        "num_key_value_heads": 3,
        "rope_parameters": {"rope_type": "default", "rope_theta": 300.0},
        "layer_types": ["full_attention"] * 2,
        "tie_word_embeddings": False,
    },
    "qwen2-windows": TINY_LLAMA
    | {
        "model_type": "qwen2",
        "use_sliding_window": True,
        "sliding_window": 70,
        "max_window_layers": 1,
        "rope_scaling": {"type": "linear", "factor": 2.5},
    },
    "qwen3": TINY_LLAMA | {"model_type": "qwen3", "head_dim": 22, "rope_theta": 1e6},
    "gpt2": {
        "model_type": "gpt2",
        "n_embd": 39,
        "n_head": 3,
        "n_layer": 2,
        "n_positions": 251,
        "activation_function": "gelu_new",
        "attn_pdrop": 0.0,
        "embd_pdrop": 0.0,
        "resid_pdrop": 0.0,
    },
}

GPT2_WITH_DROPOUT = FAMILIES["gpt2"] | {
    "attn_pdrop": 0.2,
    "embd_pdrop": 0.1,
    "resid_pdrop": 0.15,
}
