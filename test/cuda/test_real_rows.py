"""Real models and real rows, through CUDA trainers on the simulated GPU."""

import json

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from harness import read_jsonl
from harness.gpu import WITH_CUDNN, Gpu, compile_for_cuda, needs_cudnn

pytestmark = [needs_cudnn, pytest.mark.long]

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
ARCHES = (80, 89, 90)
DTYPES = {"bf16": torch.bfloat16, "f16": torch.float16}
RECIPE = """
model causal_lm {}
data %s {}
loss cross_entropy {}
optimizer adamw { lr = 1e-4, clip_norm = 1.0 }
checkpoint { every = never }
"""
GSM8K = {"data.prompt": "question", "data.response": "answer"}
DATA = {
    "gsm8k": ("prompt_response", "gsm8k/train.jsonl", GSM8K),
    "glaive": ("chat", "sharegpt_glaive/*.json", {}),
    "kdconv": ("chat", "messages_kdconv_zh/train.jsonl", {}),
}


def write_recipe(folder, kind):
    path = folder / f"{kind}.ftc"
    path.write_text(RECIPE % kind)
    return path


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_account(run):
    """Who did each kind of work, and the counts of passes."""
    record = json.loads((run.out / "run.json").read_text())
    doers = sorted((entry["work"], entry["by"]) for entry in record["arithmetic"])
    return doers, record["passes"]


ALL_ON_LIBRARIES = [
    ("attention", "cuDNN"),
    ("attention_gradient", "cuDNN"),
    ("products", "cuBLASLt"),
]


def score(folder, rows, autocast=None):
    """Each row's loss on its answer, by transformers."""
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    tokenizer, losses = AutoTokenizer.from_pretrained(folder), []
    for row in rows:
        prompt, answer = tokenizer([row["question"] + "\n", row["answer"]]).input_ids
        ids = torch.tensor([prompt + answer + [tokenizer.eos_token_id]])
        labels = ids.masked_fill(torch.arange(ids.shape[1]) < len(prompt), -100)
        with torch.no_grad(), torch.autocast("cpu", autocast, autocast is not None):
            losses.append(model(ids, labels=labels).loss)
    return torch.stack(losses)


@pytest.mark.parametrize("precision", DTYPES)
def test_a_pretrained_model_trains_as_on_the_cpu(
    compiler, shared_data, tmp_path, precision
):
    """f16 takes the same paths as bf16, and leaves a fault less noise to hide in."""
    rows = read_jsonl(shared_data / "gsm8k" / "train.jsonl")
    short = sorted(rows, key=lambda row: len(row["question"] + row["answer"]))[:16]
    rows = short[:4]
    settings = GSM8K | {
        "model.from": SMOLLM,
        "data.train": write_rows(tmp_path / "rows.jsonl", rows),
        "data.max_length": 128,
        "train.precision": precision,
        "train.loss_scale": 128,
        "train.micro_tokens": 256,
        "train.batch": 2,
        "train.steps": 2,
    }
    recipe = write_recipe(tmp_path, "prompt_response")
    expected = compiler.compile(recipe, settings).train(tmp_path / "cpu")
    trainer = compile_for_cuda(compiler, recipe, settings, arches=(90,))
    run = trainer.train(tmp_path / "gpu", gpu=Gpu(90, libraries=WITH_CUDNN))
    assert read_account(run)[0] == ALL_ON_LIBRARIES

    # This model magnifies roundings, so each trainer may be as far from the exact
    # loss as PyTorch's autocast is.
    errors = score(SMOLLM, short, DTYPES[precision]) - score(SMOLLM, short)
    noise = errors.abs().max().item()
    print("losses", run.column("loss"), expected.column("loss"), "noise", noise)
    assert len(run.column("loss")) == 2
    assert run.column("loss") == pytest.approx(expected.column("loss"), abs=2 * noise)

    before, ours, theirs = (
        score(folder, rows).mean()
        for folder in (SMOLLM, run.out / "final", expected.out / "final")
    )
    print("exports", before, ours, theirs)
    assert abs(ours - theirs) < (before - theirs) / 10


@pytest.fixture(scope="module")
def count_passes(compiler, shared_data, tmp_path_factory):
    """Runs Qwen2.5-0.5B's shape with the arithmetic skipped."""
    folder = tmp_path_factory.mktemp("qwen")
    model = {
        "model.from": folder / "model",
        "model.init": "random",
        "train.precision": "bf16",
    }
    source = shared_data / "hf" / "Qwen2.5-0.5B-Instruct"
    AutoTokenizer.from_pretrained(source).save_pretrained(folder / "model")
    (folder / "model" / "config.json").write_text((source / "config.json").read_text())

    def count(kind, settings, arch, steps):
        recipe = write_recipe(folder, kind)
        trainer = compile_for_cuda(compiler, recipe, model | settings, arches=(80, 90))
        gpu = Gpu(arch, libraries=WITH_CUDNN, variables={"FTC_SIM_SKIP": "1"})
        run = trainer.train(
            tmp_path_factory.mktemp("run") / "out", {"train.steps": steps}, gpu=gpu
        )
        (run.out / "final" / "model.safetensors").unlink()
        return read_account(run)

    return count


@pytest.mark.parametrize("arch", ARCHES)
@pytest.mark.parametrize("batch", [8, 128])
@pytest.mark.parametrize("data", DATA)
def test_ragged_passes_stay_on_the_libraries(
    count_passes, shared_data, data, batch, arch
):
    kind, files, columns = DATA[data]
    settings = columns | {"data.train": shared_data / files, "train.batch": batch}
    doers, passes = count_passes(kind, settings, arch, steps=200)
    assert doers == ALL_ON_LIBRARIES
    assert passes["padding"] < 0.1
    # Buckets are the same on every GPU, and a shorter run has the same first steps.
    if arch == ARCHES[-1]:
        _, early = count_passes(kind, settings, arch, steps=50)
        count, replayed = (passes[key] - early[key] for key in ("count", "replayed"))
        print(
            f"replayed {replayed} of {count}, with {passes['padding']:.1%} of padding"
        )
        assert replayed >= 0.95 * count


@pytest.mark.parametrize("arch", ARCHES)
@pytest.mark.parametrize("length", [2049, 8192])
def test_a_long_example_stays_on_cudnn(count_passes, tmp_path_factory, length, arch):
    path = tmp_path_factory.getbasetemp() / f"{length}.jsonl"
    write_rows(path, [{"prompt": "Count.", "response": " one" * length}])
    settings = {"data.train": path, "data.max_length": length, "train.batch": 1}
    doers, _ = count_passes("prompt_response", settings, arch, steps=1)
    assert doers == ALL_ON_LIBRARIES
