"""What it means for two runs to match, in f32.

Adam turns rounding noise into full-size updates wherever the true gradient is
zero, and a small learning rate hides a wrong update in the weights. So these
compare gradients and whole updates by their norms, and Adam gets eps = 1e-4.
"""

import math

import pytest
from safetensors.torch import load_file

from parity.oracle import History


def read_weights(folder):
    return load_file(folder / "model.safetensors")


def read_gradients(run, step=1):
    """After one step of SGD with momentum, the velocity is the gradient."""
    state = load_file(run.checkpoint(step) / "optimizer.safetensors")
    prefix = "velocity/"
    return {n.removeprefix(prefix): t for n, t in state.items() if n.startswith(prefix)}


def read_history(run, base):
    """`base` is the folder that the run took its first weights from."""
    first, last = read_weights(base), read_weights(run.out / "final")
    assert last.keys() == first.keys()
    return History(
        losses=run.column("loss"),
        norms=run.column("grad_norm"),
        rates=run.column("lr"),
        gradients=read_gradients(run) if run.checkpoint(1).exists() else {},
        updates={name: last[name] - first[name] for name in first},
    )


def global_norm(tensors):
    return math.hypot(*(tensor.double().norm().item() for tensor in tensors))


def assert_losses_match(actual, expected):
    assert actual == pytest.approx(expected, rel=1e-4, abs=0)


def assert_gradients_match(actual, expected):
    assert actual.keys() == expected.keys()
    overall = global_norm(expected.values())
    assert overall > 0
    wrong = []
    for name, gradient in expected.items():
        error, norm = global_norm([actual[name] - gradient]), global_norm([gradient])
        if not error <= 1e-4 * norm + 1e-6 * overall:
            wrong.append(f"{name}: error {error:.3g} in a norm of {norm:.3g}")
    assert not wrong, "\n".join(wrong)


def assert_updates_match(actual, expected):
    assert actual.keys() == expected.keys()
    error = global_norm(actual[name] - update for name, update in expected.items())
    assert error < 1e-3 * global_norm(expected.values())


def assert_runs_match(actual, expected):
    assert_losses_match(actual.losses, expected.losses)
    assert actual.norms[0] == pytest.approx(expected.norms[0], rel=1e-4)
    assert actual.rates == pytest.approx(expected.rates, rel=1e-6, abs=1e-12)
    assert_updates_match(actual.updates, expected.updates)
