"""The benchmark counts work and time truly."""

import json
import sys
import time

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode
from transformers import LlamaConfig, LlamaForCausalLM

from contender import Contender
from examples import Example
from flops import Decoder, count_unet
from unet import UNet


def count_with_torch(forward):
    with FlopCounterMode(display=False) as counter:
        forward()
    return counter.get_total_flops()


def test_unet_flops():
    forward = count_with_torch(lambda: UNet()(torch.zeros(1, 3, 16, 16)))
    assert count_unet(16) == 3 * forward


def test_decoder_flops(tmp_path):
    config = LlamaConfig(
        vocab_size=50,
        hidden_size=32,
        intermediate_size=48,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        attn_implementation="eager",
    )
    (tmp_path / "config.json").write_text(json.dumps(config.to_dict()))
    model, shape = LlamaForCausalLM(config), Decoder(tmp_path)
    embedded = torch.zeros(1, 10, 32)
    angles = count_with_torch(
        lambda: model.model.rotary_emb(embedded, torch.arange(10)[None])
    )
    forward = count_with_torch(lambda: model(inputs_embeds=embedded)) - angles
    # PyTorch computes the masked half of attention too.
    useful = forward - shape.count_attention(10)
    assert shape.count_sft(Example({}, [0] * 10, [True] * 10)) == 3 * useful


TRAINER = """
import pathlib, time
for step in range(1000):
    pathlib.Path("step").write_text(str(step))
    print("STEP", step, step / 2, 0, flush=True)
    time.sleep(0.05)
"""


def test_a_contender_stands_still_between_its_turns():
    with Contender([sys.executable, "-c", TRAINER], {}) as trainer:
        trainer.advance(2)
        assert [step.loss for step in trainer.steps] == [0.5, 1]
        time.sleep(0.1)
        before = (trainer.folder / "step").read_text()
        time.sleep(0.3)
        assert (trainer.folder / "step").read_text() == before
        with pytest.raises(TimeoutError):
            trainer.advance(500, limit=0.1)
