"""Follows each page of the manual from the top, on a tiny model and the samples.

A recipe that starts with `# NAME.ftc` is saved as that. Any other block of `ftc`
replaces its sections in `recipe.ftc`. A recipe that no command of its page uses
gets a smoke test.
"""

import os
import re
import shutil
from itertools import chain

import pytest
from PIL import Image, ImageColor

from harness import BUILD, ROOT, read_jsonl, write_jsonl
from harness.chat import CHATML, write_chat_tokenizer
from harness.manual import PAGES, list_commands, read_blocks
from harness.models import TINY_LLAMA, write_model
from harness.trainer import execute, ftc

# Only these are ever run. Any other command must have a reason below.
RUNNABLE = r"(build/bin/)?ftc |ftc-opt |\./trainer |sed "
NOT_RUN = {
    r"--(target|device) cuda|gpu-kit|FTC_KERNELS=": "needs a GPU",
    r"^(mpirun|srun|scp|ssh) ": "needs a cluster",
    r"^(tensorboard|MLFLOW_TRACKING_URI=)": "needs a server",
    r"^(\./dev|micromamba|(sudo )?apt(-get)?) ": "installs from the network",
    r"^(\.deps/oracle/bin/pytest|test/fuzz/run) ": "runs tests of its own",
    r"^export PATH=": "is done for every page",
    r"^ftc plan recipes/sft_gsm8k": "shows a model that needs the network",
}
# Recipes that mention one of these get `ftc check` alone.
NOT_TRAINED = {
    "mlflow": "needs a server",
    "hf://datasets/": "needs the network",
    "segmentation_head": "needs an encoder from the network",
}
FOLLOWED_ELSEWHERE = {"fusions.md": "passes/extension/test_guide.py"}

# What a page takes for granted.
BEFORE = {
    "dpo.md": "./trainer --out runs/sft",
    "generation.md": "./trainer --out run",
    "installing.md": "cp recipe.ftc sft.ftc",
}
SHRINK = {
    "size = [256, 256]": "size = [32, 32]",
    "widths = [32, 64, 128, 256]": "widths = [4, 8]",
    "epochs = 20": "epochs = 1",
}

HUB_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXT_RECIPE = f"""\
model causal_lm {{ from = "{HUB_MODEL}" }}
data prompt_response {{ train = "train.jsonl", eval = "test.jsonl" }}
loss cross_entropy {{}}
optimizer adamw {{ lr = 1e-3 }}
train {{ steps = 100, batch = 1 }}
"""
# The sections that a block needs beside it, by something that it mentions.
CONTEXTS = {
    "segmentation_head": "model unet { encoder = resnet18, init = random }\n"
    'data images { root = "data", size = [32, 32] }\nloss dice {}',
    'root = "aerial"': "model unet { classes = 3, widths = [4] }",
    "loss sum": "model unet { widths = [4] }\n"
    'data images { root = "data", size = [8, 8] }',
}
SAMPLES = ROOT / "recipes" / "samples"
IMAGES = 5


def write_hub(folder):
    """A cache in which a tiny model has the name of the one that the pages use."""
    repository, commit = folder / f"models--{HUB_MODEL.replace('/', '--')}", "0" * 40
    ids = {"vocab_size": 277, "bos_token_id": 258, "eos_token_id": 259}
    model = write_model(repository / "snapshots" / commit, TINY_LLAMA | ids)
    write_chat_tokenizer(model)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    return folder


def write_text_files(folder):
    rows = read_jsonl(SAMPLES / "calendar_eval.jsonl")[:20]
    for row in rows:
        row |= {"question": row["prompt"], "importance": 2, "advantage": -0.5}
        row |= dict.fromkeys(["answer", "completion"], row["response"])
    (folder / "gsm8k").mkdir()
    for name in ("train", "test", "other", "completions", "gsm8k/train"):
        write_jsonl(folder / f"{name}.jsonl", rows)
    shutil.copy(SAMPLES / "chat_eval.jsonl", folder / "chats.jsonl")
    shutil.copy(SAMPLES / "preference_eval.jsonl", folder / "pairs.jsonl")
    (folder / "prompts.txt").write_text("Book lunch on Friday.\nCancel it.\n")
    (folder / "mine.jinja").write_text(CHATML + "{{ enable_thinking or '' }}")


def write_image_files(folder):
    for source, name in (("cells", "data"), ("shapes", "aerial")):
        for part in ("images", "masks"):
            (folder / name / part).mkdir(parents=True)
            for path in sorted((SAMPLES / source / part).iterdir())[:IMAGES]:
                shutil.copy(path, folder / name / part)
    colours = ["#8429F6", "#6EC1E4", "#E2A929", "#9B9B9B"]
    for path in folder.glob("aerial/masks/*"):
        mask = Image.open(path)
        mask.putpalette([v for colour in colours for v in ImageColor.getrgb(colour)])
        mask.convert("RGB").save(path)
    (folder / "aerial" / "train.txt").write_text("00\n01\n02\n03\n")
    (folder / "aerial" / "val.txt").write_text("04\n")
    shutil.copytree(folder / "data" / "images", folder / "scans")
    Image.open(folder / "scans" / "00.jpg").save(folder / "extra.tif")


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    return {
        "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}",
        "HF_HUB_CACHE": str(write_hub(tmp_path_factory.mktemp("hub"))),
        "HF_HUB_OFFLINE": "1",
        "CUDA_VISIBLE_DEVICES": "",
    }


@pytest.fixture(scope="module")
def project(tmp_path_factory, env):
    """The files that the pages name, with `recipe.ftc` and its `trainer`."""
    folder = tmp_path_factory.mktemp("project")
    write_text_files(folder)
    write_image_files(folder)
    (folder / "build").symlink_to(BUILD)
    (folder / "recipes").symlink_to(ROOT / "recipes")
    (folder / "recipe.ftc").write_text(TEXT_RECIPE)
    ftc("compile", "recipe.ftc", "-o", "trainer", cwd=folder, env=env)
    return folder


def replace_sections(recipe, block):
    """`recipe` has a section on each line."""
    given = re.findall(r"^\w+", block, re.M)
    kept = [line for line in recipe.splitlines() if line.split()[0] not in given]
    return "\n".join([*kept, block])


def complete(block):
    """The name and the text of a whole recipe."""
    for large, small in SHRINK.items():
        block = block.replace(large, small)
    if named := re.match(r"# (\w+\.ftc)\n", block):
        return named[1], block
    if re.search(r"^model ", block, re.M):
        return "recipe.ftc", block
    recipe = TEXT_RECIPE
    for mention, sections in CONTEXTS.items():
        if mention in block:
            recipe = replace_sections(recipe, sections)
    return "recipe.ftc", replace_sections(recipe, block)


def is_run(command):
    if any(re.search(pattern, command) for pattern in NOT_RUN):
        return False
    assert re.match(RUNNABLE, command), f"NOT_RUN has no reason for `{command}`"
    return True


def has_examples(page):
    return page.name not in FOLLOWED_ELSEWHERE and any(
        language == "ftc" or list_commands(language, text)
        for language, text in read_blocks(page)
    )


@pytest.mark.parametrize("page", [*filter(has_examples, PAGES)], ids=lambda p: p.name)
def test_page(page, project, env, tmp_path):
    folder = shutil.copytree(project, tmp_path / "project", symlinks=True)

    def enter(command):
        execute("bash", "-c", f"exec < /dev/null; {command}", cwd=folder, env=env)

    enter(BEFORE.get(page.name, ""))
    blocks = read_blocks(page)
    commands = [list(filter(is_run, list_commands(*block))) for block in blocks]
    for number, (language, text) in enumerate(blocks):
        for command in commands[number]:
            enter(command)
        if language != "ftc":
            continue
        name, recipe = complete(text)
        (folder / name).write_text(recipe)
        if any(mention in text for mention in NOT_TRAINED):
            enter(f"ftc check {name}")
        elif not any(name in command for command in chain(*commands[number:])):
            enter(f"ftc run {name} --smoke --out smoke-{number}")


def test_no_example_hides_in_a_block_of_another_language():
    known = {"sh", "ftc", "json", "text", "mlir", "c++", "python"}
    for page in PAGES:
        for language, text in read_blocks(page):
            assert language in known or text.startswith("$ "), page.name
