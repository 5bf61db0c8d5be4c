"""GPUs and pretrained weights, on a machine that has neither: a stand-in answers for nvidia-smi."""

import asyncio
import os
import uuid

import pytest

from harness.common.errors import HarnessError
from harness.sandbox import Limits, Sandbox, available_gpus
from harness.sandbox.cores import claim_gpus

SHOW = "import os; print(os.environ.get('CUDA_VISIBLE_DEVICES'))"


@pytest.fixture
def gpus(tmp_path, monkeypatch):
    ids = [f"GPU-{uuid.uuid4()}" for _ in range(4)]
    program = tmp_path / "nvidia-smi"
    lines = [f"echo '{index}, {each}, NVIDIA A10, 23028 MiB'" for index, each in enumerate(ids)]
    program.write_text("\n".join(["#!/bin/sh", *lines]))
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return ids


def test_only_the_gpus_that_a_scheduler_leaves_are_available(gpus, monkeypatch):
    assert [gpu.id for gpu in available_gpus()] == gpus
    for visible, expected in {"3, 1": [3, 1], "": [], "-1": [], "0,9,1": [0], gpus[2][:16]: [2]}.items():
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        assert [gpu.id for gpu in available_gpus()] == [gpus[index] for index in expected]
    with pytest.raises(HarnessError, match=r"sandbox.gpus is 2.* offer 1"):
        Sandbox(Limits(gpus=2))


def test_scripts_side_by_side_get_their_own_gpus_and_avoid_those_in_use(gpus, new_node, monkeypatch):
    monkeypatch.setattr("harness.sandbox.turns.available_cores", lambda: 8)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1,2,3")
    node = new_node(gpus=1, workers=8)
    assert (node.sandbox.slots, node.sandbox.gpus) == (3, ["NVIDIA A10 (23028 MiB)"])

    async def two():
        return await asyncio.gather(
            node.start(SHOW, "a"), node.sandbox.command(["python", "-c", SHOW], node.folder)
        )

    with claim_gpus(1, [gpus[2]]):
        assert {each.output.strip() for each in asyncio.run(two())} == {gpus[1], gpus[3]}


@pytest.mark.parametrize(("count", "visible", "names"), [(None, "1,2", 2), (0, "", 0)])
def test_without_a_count_all_are_shared_and_zero_is_none(gpus, new_node, monkeypatch, count, visible, names):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1,2")
    node = new_node(gpus=count)
    assert (node.prints(SHOW), len(node.sandbox.gpus)) == (visible, names)


def test_threads_can_be_named_and_nothing_else_in_proc_is_writable(gpus, new_node, isolating):
    code = """
import os, threading
def name():
    path = f"/proc/self/task/{threading.get_native_id()}/comm"
    with open(path, "w") as file: file.write("cuda-EvtHandlr")
    print(open(path).read())
threading.Thread(target=name).start()
open("own", "w").close()
for path in ("/proc/sys/kernel/hostname", "input/train.csv"):
    try: os.open(path, os.O_WRONLY); print(path)
    except OSError: pass
"""
    node = new_node(isolating, gpus=1)
    assert node.prints(code) == "cuda-EvtHandlr"
    assert node.says('python -c "$CODE" && true', env={"CODE": code}) == "cuda-EvtHandlr"


def test_a_scripts_processes_can_talk_over_unix_sockets(isolated):
    assert isolated.prints("""
        import multiprocessing, os, socket
        from multiprocessing.reduction import DupFd
        driver = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        driver.bind(b"\\0cuda-uvmfd-" + os.urandom(8).hex().encode())
        driver.listen()
        reading, writing = os.pipe()
        handed_over = DupFd(writing)  # As a DataLoader's workers hand over their tensors.
        if not os.fork():
            os.write(handed_over.detach(), b"batch")
            os._exit(0)
        assert os.wait()[1] == 0
        with multiprocessing.Manager() as manager:
            print(manager.list([os.read(reading, 9).decode()])[0])
    """) == "batch"  # fmt: skip


def test_models_are_readable_but_not_tokens_or_data_sets(new_node, guarding, tmp_path, monkeypatch):
    secrets = ["hf/token", "hf/datasets/a", "hf/hub/datasets--org--labels/blobs/a"]
    model = "hf/hub/models--org--small/snapshots/1/model.safetensors"
    others = ["hf/hub/models--org--empty/snapshots/1/config.json", "torch/hub/checkpoints/resnet18-f3.pth"]
    for name in [*secrets, model, *others]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("secret" if name in secrets else "weights")
    monkeypatch.delenv("HF_HUB_CACHE", raising=False)
    for name, value in {
        "HF_HOME": tmp_path / "hf",
        "TORCH_HOME": tmp_path / "torch",
        "HF_TOKEN": "secret",
    }.items():
        monkeypatch.setenv(name, str(value))
    node = new_node(guarding)
    assert node.sandbox.models == ["org/small", "resnet18-f3.pth (torch hub)"]
    read = "cat $HF_HUB_CACHE/*small/snapshots/1/* $TORCH_HOME/hub/checkpoints/*; echo $HF_HUB_OFFLINE"
    assert node.says(read) == "weightsweights1"
    attempts = f"env; cd {tmp_path}; cat {' '.join(secrets)} $HF_HUB_CACHE/*/blobs/a; echo > {model}"
    assert "secret" not in node.command(attempts).output
    assert (tmp_path / model).read_text() == "weights"


TEXT = """
from transformers import AutoModel, AutoTokenizer
name = "sentence-transformers/all-MiniLM-L6-v2"
words = AutoTokenizer.from_pretrained(name)(["a cat", "a kitten", "a tax"], return_tensors="pt", padding=True)
cat, kitten, tax = AutoModel.from_pretrained(name)(**words).last_hidden_state.mean(1)
print(f"VALIDATION_SCORE={(cat - tax).norm() - (cat - kitten).norm()!r}")
"""
IMAGES = """
import numpy as np, torch
from PIL import Image
from transformers import AutoModel
class Pictures(torch.utils.data.Dataset):
    def __len__(self): return 6
    def __getitem__(self, index):
        return torch.tensor(np.array(Image.new("RGB", (32, 32), (40 * index, 0, 0)))).permute(2, 0, 1) / 255
model = AutoModel.from_pretrained("microsoft/resnet-50")
batches = torch.utils.data.DataLoader(Pictures(), batch_size=2, num_workers=2)
print(f"VALIDATION_SCORE={sum(len(model(batch).pooler_output) for batch in batches)}")
"""


@pytest.mark.skipif(
    "HARNESS_TEST_TORCH" not in os.environ, reason="set HARNESS_TEST_TORCH to a Python with torch"
)
@pytest.mark.parametrize("name", ["namespaces", "old-landlock"])
def test_real_pretrained_models(new_node, name):
    """Needs transformers and Pillow there, and the two models in the Hugging Face cache."""
    node = new_node(name, python=os.environ["HARNESS_TEST_TORCH"])
    assert {"torch", "transformers", "pillow"} <= set(node.sandbox.libraries)
    assert {"microsoft/resnet-50", "sentence-transformers/all-MiniLM-L6-v2"} <= set(node.sandbox.models)
    text, images = node.run(TEXT, timeout=900), node.run(IMAGES, timeout=900)
    assert (text.error, images.error) == (None, None), text.output + images.output
    assert float(text.score) > 0 and images.score == "6"
