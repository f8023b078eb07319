"""Real models and real rows, through CUDA trainers on the simulated GPU."""

import json

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from cuda.workloads import ROUNDING
from harness import read_jsonl
from harness.gpu import WITH_CUDNN, Gpu, compile_for_cuda, needs_cudnn

pytestmark = [needs_cudnn, pytest.mark.long]

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
ARCHES = (80, 89, 90)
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


def test_a_pretrained_model_trains_as_on_the_cpu(compiler, shared_data, tmp_path):
    rows = read_jsonl(shared_data / "gsm8k" / "train.jsonl")
    rows = sorted(rows, key=lambda row: len(row["question"] + row["answer"]))[:4]
    settings = GSM8K | {
        "model.from": SMOLLM,
        "data.train": write_rows(tmp_path / "rows.jsonl", rows),
        "data.max_length": 128,
        "train.precision": "bf16",
        "train.micro_tokens": 256,
        "train.batch": 2,
        "train.steps": 2,
    }
    recipe = write_recipe(tmp_path, "prompt_response")
    expected = compiler.compile(recipe, settings).train(tmp_path / "cpu")
    trainer = compile_for_cuda(compiler, recipe, settings, arches=(90,))
    run = trainer.train(tmp_path / "gpu", gpu=Gpu(90, libraries=WITH_CUDNN))
    print("losses", run.column("loss"), expected.column("loss"))
    assert read_account(run)[0] == ALL_ON_LIBRARIES
    assert len(run.column("loss")) == 2
    assert run.column("loss") == pytest.approx(
        expected.column("loss"), rel=ROUNDING["bf16"]
    )

    def score(folder):
        model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
        texts = [f"{row['question']}\n{row['answer']}" for row in rows]
        ids = map(torch.tensor, AutoTokenizer.from_pretrained(folder)(texts).input_ids)
        with torch.no_grad():
            return sum(model(x[None], labels=x[None]).loss.item() for x in ids)

    before, ours, theirs = map(
        score, (SMOLLM, run.out / "final", expected.out / "final")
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
