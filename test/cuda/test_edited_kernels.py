"""FTC_KERNELS gives a trainer other kernels, and NVRTC's output is found by content."""

import re

import pytest

from cuda.workloads import ALIGNED_BF16, read_outcome
from harness import BUILD
from harness.gpu import DOUBLES, Gpu, compile_for_cuda, list_toolkit_libraries
from harness.simt import FAULT_STATUS, needs_toolkit

pytestmark = needs_toolkit

ONE_STEP = {"train.steps": 1}


@pytest.fixture
def work(workload):
    return workload(ALIGNED_BF16)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """The libraries of PyTorch's nvidia/cu13, less those that have doubles."""
    folder = tmp_path_factory.mktemp("nvidia") / "cu13" / "lib"
    folder.mkdir(parents=True)
    for path in list_toolkit_libraries("libnvrtc*"):
        (folder / path.name).symlink_to(path)
    return folder


@pytest.fixture
def train(work, wheel, tmp_path):
    """Takes a step with a text in FTC_KERNELS. The shim runs the trainer's own."""

    def run(text, **options):
        path = tmp_path / "edited.cu"
        if text is not None:
            path.write_text(text)
        gpu = Gpu(libraries=(DOUBLES, wheel), variables={"FTC_KERNELS": str(path)})
        return work.cuda_trainer().train(tmp_path / "out", ONE_STEP, gpu=gpu, **options)

    return run


def small_text(trainer):
    """The trainer's launches over empty kernels, which NVRTC compiles at once."""
    lines = [trainer.text.partition("\n")[0]]
    for comment, name in re.findall(
        r"(// .* blocks of .*)\n.* (ftc_\w+)\(", trainer.text
    ):
        lines += [comment, f'extern "C" __global__ void {name}() {{}}']
    return "\n".join(lines) + "\n"


def test_the_dumped_text_trains_alike(work, wheel, tmp_path):
    """An sm_90 GPU gets a cubin of its own, where the trainer has only PTX."""
    trainer = work.cuda_trainer()
    # The lines of the code name the file, so only a fixed one is cached.
    path = BUILD / "test" / "cuda" / "edited.cu"
    path.write_text(trainer.text)
    gpu = Gpu(90, libraries=(DOUBLES, wheel), variables={"FTC_KERNELS": str(path)})
    run = trainer.train(tmp_path / "out", gpu=gpu)
    assert f"edited, compiled for sm_90 from FTC_KERNELS ({path}" in run.stderr
    assert (run.count("cubin 90"), run.count("ptx")) == (1, 0)
    assert read_outcome(run) == read_outcome(work.on_gpu())


@pytest.mark.parametrize(
    ("launch", "complaint"),
    [
        ("7 blocks of 1024 threads", "can't run 7 blocks of 1024 threads"),
        ("1 blocks of 32 threads, 999999 bytes of shared memory", "needs 976.6 KiB"),
    ],
)
def test_the_comment_sets_the_launch(work, train, launch, complaint):
    text = re.sub(r"\d+ blocks of .*", launch, small_text(work.cuda_trainer()))
    status = 2 if "shared" in launch else FAULT_STATUS
    assert complaint in train(text, status=status).stderr


MISTAKES = {
    r"edited\.cu\(3\): error: identifier \"oops\" is undefined": (r"\{\}", "{ oops; }"),
    r"edited\.cu belongs to another trainer": (r"kernels \w", "kernels _"),
    r"edited\.cu lacks the line `// ftc kernels": (r".*\n", ""),
    r"edited\.cu has no kernel ftc_\w+, which": ("void ftc_", "void other_"),
    r"edited\.cu compiles to no kernel ftc_\w+; it must": ('extern "C" ', ""),
    r"edited\.cu:2: the comment above ftc_\w+ must": (r"\d+ blocks", "0 blocks"),
    r"edited\.cu:2: .* at most 1024 threads": (r"\d+ threads", "2048 threads"),
    r"edited\.cu:3: the comment above ftc_\w+ must": (r"// .* blocks of .*", ""),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistake(work, train, message):
    text = re.sub(*MISTAKES[message], small_text(work.cuda_trainer()), count=1)
    run = train(text, status=2)
    assert re.search(message, run.stderr), run.stderr
    assert run.count("launch") == 0


def test_missing_file(train):
    assert re.search(r"FTC_KERNELS: .*edited\.cu", train(None, status=2).stderr)


def test_a_renamed_recipe_has_the_same_kernels(work, tmp_path):
    """The hash is that of the text which NVRTC gets, and its cache is keyed by."""
    case, first = work.case, work.cuda_trainer()
    recipe = tmp_path / "renamed.ftc"
    recipe.write_text("\n" + case.recipe.read_text())
    second = compile_for_cuda(case.compiler, recipe, work.compiled("bf16"))
    assert second.text != first.text
    assert second.read_plan()["sourceHash"] == first.read_plan()["sourceHash"]
    assert second.environment(Gpu()) == first.environment(Gpu())
