"""Qwen2 written for speed: Q, K and V are one product, and so are gate and up."""

import inspect
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from exchange import Json

type Weights = dict[str, Tensor]
type Attend = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]

PROJECTIONS = {
    "qkv": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "output": ["self_attn.o_proj"],
    "gate_up": ["mlp.gate_proj", "mlp.up_proj"],
    "down": ["mlp.down_proj"],
}
NORMS = ("input_layernorm", "post_attention_layernorm")


def make_parameter(value: Tensor, is_frozen: bool) -> nn.Parameter:
    """A frozen matrix needs no f32 copy."""
    dtype = torch.bfloat16 if is_frozen and value.ndim > 1 else torch.float32
    return nn.Parameter(value.to(dtype), requires_grad=not is_frozen)


class Projection(nn.Module):  # type: ignore[misc]
    """Linear layers that read one input, each with an adapter if `rank` is set."""

    def __init__(self, weights: Weights, names: list[str], rank: int) -> None:
        super().__init__()
        matrices = [weights[f"{name}.weight"] for name in names]
        biases = [weights[key] for name in names if (key := f"{name}.bias") in weights]
        self.sizes, self.rank = [len(matrix) for matrix in matrices], rank
        self.weight = make_parameter(torch.cat(matrices), rank > 0)
        self.bias = make_parameter(torch.cat(biases), rank > 0) if biases else None
        if rank:
            self.down = nn.Linear(self.weight.shape[1], rank * len(names), bias=False)
            self.ups = nn.ParameterList(torch.zeros(size, rank) for size in self.sizes)

    def forward(self, x: Tensor) -> list[Tensor]:
        outputs = functional.linear(x, self.weight, self.bias).split(self.sizes, -1)
        if not self.rank:
            return list(outputs)
        lows = self.down(x).split(self.rank, -1)
        return [
            y + functional.linear(lows[i], self.ups[i]) for i, y in enumerate(outputs)
        ]


class Qwen(nn.Module):  # type: ignore[misc]
    def __init__(self, config: Json, weights: Weights, rank: int) -> None:
        super().__init__()
        self.table = make_parameter(weights["model.embed_tokens.weight"], rank > 0)
        self.norm = make_parameter(weights["model.norm.weight"], rank > 0)
        self.layers = nn.ModuleList()
        for number in range(config["num_hidden_layers"]):
            prefix, layer = f"model.layers.{number}.", nn.Module()
            for field, names in PROJECTIONS.items():
                paths = [prefix + name for name in names]
                layer.add_module(field, Projection(weights, paths, rank))
            for name in NORMS:
                scale = make_parameter(weights[f"{prefix}{name}.weight"], rank > 0)
                layer.register_parameter(name, scale)
            self.layers.append(layer)


def make_one_layer(config: Json) -> Weights:
    """Zeros of the right shapes, to compile with."""
    width, hidden = config["hidden_size"], config["intermediate_size"]
    keys = width // config["num_attention_heads"] * config["num_key_value_heads"]
    outputs, inputs = (
        (width, keys, keys, width, hidden, hidden, width),
        [width] * 6 + [hidden],
    )
    names = [name for group in PROJECTIONS.values() for name in group]
    shapes: dict[str, tuple[int, ...]] = {f"{name}.weight": (width,) for name in NORMS}
    for name, rows, columns in zip(names, outputs, inputs, strict=True):
        shapes[f"{name}.weight"] = (rows, columns)
        if name in PROJECTIONS["qkv"]:
            shapes[f"{name}.bias"] = (rows,)
    shapes = {f"model.layers.0.{name}": shape for name, shape in shapes.items()}
    shapes["model.embed_tokens.weight"] = (config["vocab_size"], width)
    shapes["model.norm.weight"] = (width,)
    return {name: torch.zeros(shape) for name, shape in shapes.items()}


def attend_padded(q: Tensor, k: Tensor, v: Tensor, bounds: Tensor) -> Tensor:
    """Padding comes last in its row, so the causal mask hides it."""
    q, k, v = (tensor.transpose(1, 2) for tensor in (q, k, v))
    y = functional.scaled_dot_product_attention(
        q, k, v, is_causal=True, enable_gqa=True
    )
    return y.transpose(1, 2)


def make_packed_attention(longest: int) -> Attend:
    from torch.nn.attention.varlen import varlen_attn

    # Each release of PyTorch has spelt these differently.
    known = inspect.signature(varlen_attn).parameters
    wanted = {"is_causal": True, "window_size": (-1, 0), "enable_gqa": True}
    options = {name: value for name, value in wanted.items() if name in known}

    def attend(q: Tensor, k: Tensor, v: Tensor, bounds: Tensor) -> Tensor:
        q, k, v = (tensor.contiguous() for tensor in (q, k, v))
        return varlen_attn(q, k, v, bounds, bounds, longest, longest, **options)

    return attend


def normalize(x: Tensor, scale: Tensor, eps: float) -> Tensor:
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + eps) * scale


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    a, b = x.chunk(2, -1)
    return torch.cat([a * cos - b * sin, b * cos + a * sin], -1).to(x.dtype)


def make_layer_function(config: Json, attend: Attend) -> Callable[..., Tensor]:
    head = config["hidden_size"] // config["num_attention_heads"]
    eps = config["rms_norm_eps"]

    def run_layer(
        layer: nn.Module, x: Tensor, cos: Tensor, sin: Tensor, bounds: Tensor
    ) -> Tensor:
        normed = normalize(x, layer.input_layernorm, eps).bfloat16()
        q, k, v = (part.unflatten(-1, (-1, head)) for part in layer.qkv(normed))
        y = attend(rotate(q, cos, sin), rotate(k, cos, sin), v, bounds)
        x = x + layer.output(y.flatten(-2))[0]
        normed = normalize(x, layer.post_attention_layernorm, eps).bfloat16()
        gate, up = layer.gate_up(normed)
        return x + layer.down(functional.silu(gate) * up)[0]

    return run_layer


def make_head_function(config: Json) -> Callable[..., Tensor]:
    eps = config["rms_norm_eps"]

    def run_head(norm: Tensor, table: Tensor, x: Tensor, targets: Tensor) -> Tensor:
        logits = functional.linear(normalize(x, norm, eps), table)
        return functional.cross_entropy(logits.float(), targets, reduction="none")

    return run_head
