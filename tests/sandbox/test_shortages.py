"""A machine that runs short is the world's failure. A script that uses it up is still to blame."""

import errno
import json
import os
import threading

import pytest

from harness.record.failure import Failure
from harness.sandbox.server import shortages, verdict
from harness.sandbox.server.ending import Ending
from harness.sandbox.server.messages import Job

SAVE = "open({!r}, 'wb').write(bytes(2**21))"
ON_A_SMALL_DISK = {
    "saves": SAVE.format("working/model"),
    "temporary": "import tempfile\nwith tempfile.TemporaryFile() as file: file.write(bytes(2**21))",
    "hides it": f"try: {SAVE.format('working/model')}\nexcept OSError: pass",
    "fits": "print('fine')",
}


def test_a_full_disk(harness_process, sandboxes, bare_python, tmp_path_factory):
    sandboxes("namespaces", libraries=False)
    disk = tmp_path_factory.mktemp("d")
    process = harness_process(f"""
        import harness.sandbox.process, json, os, pathlib, tempfile
        from harness.sandbox import SandboxError
        from harness.sandbox.server import kernel
        user, group, disk = os.getuid(), os.getgid(), pathlib.Path({str(disk)!r})
        kernel.call("unshare", kernel.CLONE_NEWUSER | kernel.CLONE_NEWNS)
        for name, text in dict(setgroups="deny", uid_map=f"0 {{user}} 1", gid_map=f"0 {{group}} 1").items():
            pathlib.Path("/proc/self", name).write_text(text)
        kernel.mount("tmpfs", disk, "tmpfs", options="size=1m")
        tempfile.tempdir = str(disk)
        harness.sandbox.process._LONGEST_TEMP_PATH = 999

        def outcome(code):
            try:
                execution = asyncio.run(sandbox.run(code, disk / "node", os.path.dirname({bare_python!r})))
                return execution.error and execution.failure
            except SandboxError:
                return "world"

        with Sandbox(Limits(), python={bare_python!r}) as sandbox:
            found = {{name: outcome(code) for name, code in {ON_A_SMALL_DISK!r}.items()}}
            found["too long to save"] = outcome("#" * 2**21)
            sandbox.limits = Limits(disk_gb=0.005)
            found["fills it"] = outcome("while True: open('working/a', 'ab').write(bytes(9999))")
        print(json.dumps(found))
    """)
    world = dict.fromkeys(["saves", "temporary", "hides it", "too long to save"], "world")
    assert json.loads(process.stdout.read()) == {**world, "fits": None, "fills it": "disk"}


def test_a_script_cannot_pass_its_own_fault_off_as_the_machines(node):
    node.limit(disk_gb=0.01)
    for code in (
        "open('/dev/full', 'wb', 0).write(b'x')",
        f"raise OSError({os.strerror(errno.EAGAIN)!r})",
        "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (9, 9)); [open(__file__) for _ in range(99)]",
        "import os; os.kill(os.getpid(), 9)",
    ):
        execution = node.run(code)
        assert execution.error and execution.failure is Failure.ERROR


def test_a_killed_script_gets_a_second_try(plain):
    code = (
        "import os\nif not os.path.exists('input/a'): open('input/a', 'w'); os.kill(os.getpid(), 9)\nprint(2)"
    )
    assert plain.prints(code) == "2"


def judge(folder, **seen):
    job = Job(str(folder), "", timeout=1, memory=2**30, disk=2**20, temp=str(folder))
    return verdict.judge(job, verdict.Observed(**seen), Ending())


def test_the_kernel_kills_for_want_of_memory(tmp_path):
    with pytest.raises(verdict.Starved):
        judge(tmp_path, status=-9, memory_kills=1, peak_memory=2**27)
    assert judge(tmp_path, status=-9, memory_kills=1, peak_memory=2**30 - 1).failure == "memory"
    assert judge(tmp_path, status=1, memory_kills=1).failure == "error"


def failing(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.mark.parametrize(
    ("owner", "name", "error"),
    [
        (shortages, "_allocate", OSError(errno.EDQUOT, os.strerror(errno.EDQUOT))),
        (threading.Thread, "start", RuntimeError("can't start new thread")),
        (shortages.Path, "open", OSError(errno.ENFILE, os.strerror(errno.ENFILE))),
    ],
    ids=["quota", "processes", "descriptors"],
)
def test_a_shortage_that_outlasts_the_script(tmp_path, monkeypatch, owner, name, error):
    assert judge(tmp_path, status=1, output=str(error)).failure == "error"
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(owner, name, failing(error))
        judge(tmp_path, status=1, output=str(error))
