import asyncio
import sys
from pathlib import Path

import psutil
import pytest

from harness.common.errors import HarnessError
from harness.sandbox import Limits, Sandbox, SandboxError

THEN_WAIT = "import time; time.sleep(100)"
with_and_without_namespaces = pytest.mark.parametrize("mechanism", ["namespaces", "none"])


async def started(node, code):
    task = asyncio.create_task(node.start(code + THEN_WAIT))
    while not (node.folder / "working/started").exists():
        assert not task.done()
        await asyncio.sleep(0.01)
    return task


def test_cancelling_kills_the_script_and_frees_its_slot(node, stragglers):
    async def cancel():
        task = await started(node, stragglers.code)
        assert stragglers.alive()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert not stragglers.alive()

    asyncio.run(cancel())
    assert node.prints("print('next')") == "next"


@pytest.mark.parametrize("depth", [0, 1, 2], ids=["launcher", "server", "supervisor"])
@with_and_without_namespaces
def test_a_dead_fork_server_is_not_the_scripts_fault(new_node, mechanism, stragglers, eventually, depth):
    node = new_node(mechanism, total_cores=1)

    async def kill():
        task = await started(node, stragglers.code)
        victim = psutil.Process(node.sandbox._server._process.pid)
        for _ in range(depth):
            (victim,) = victim.children()
        victim.kill()
        await task

    with pytest.raises(SandboxError):
        asyncio.run(kill())
    with pytest.raises(SandboxError):
        node.run("pass")
    eventually(lambda: not stragglers.alive())


@with_and_without_namespaces
def test_losing_the_process_that_waits_for_a_script_costs_nothing(new_node, mechanism, eventually):
    node = new_node(mechanism, total_cores=1)
    (server,) = psutil.Process(node.sandbox._server._process.pid).children()
    (supervisor,) = server.children()
    eventually(supervisor.children)
    (waiting,) = supervisor.children()
    waiting.kill()
    eventually(lambda: waiting.status() == psutil.STATUS_ZOMBIE)
    assert node.prints("print('next')") == "next"


@with_and_without_namespaces
def test_closing_ends_a_running_script_and_leaves_nothing(new_node, mechanism, stragglers):
    node = new_node(mechanism)
    launcher = psutil.Process(node.sandbox._server._process.pid)
    scratch = Path(launcher.cwd())

    async def close():
        task = await started(node, stragglers.code)
        node.sandbox.close()
        node.sandbox.close()
        await task

    with pytest.raises(SandboxError):
        asyncio.run(close())
    assert not stragglers.alive() and not launcher.is_running() and not scratch.exists()


def test_importing_the_sandbox_imports_no_heavy_library(harness_process):
    process = harness_process("import sys; print({'numpy', 'pandas'} & set(sys.modules))")
    assert process.stdout.read() == "set()\n"


def test_a_missing_or_broken_python_is_explained(tmp_path):
    with pytest.raises(HarnessError, match="not an executable"):
        Sandbox(Limits(), python=str(tmp_path / "python"))
    (tmp_path / "python").write_text("#!/bin/sh\necho libpython is missing")
    (tmp_path / "python").chmod(0o755)
    sandbox = Sandbox(Limits(), python=str(tmp_path / "python"))
    with pytest.raises(SandboxError, match="libpython is missing"):
        asyncio.run(sandbox.ready())


def test_a_missing_input_is_not_the_scripts_fault(plain):
    plain.input = plain.input / "absent"
    with pytest.raises(HarnessError, match="not a folder"):
        plain.run("pass")


def test_the_installed_libraries_are_listed(ml):
    assert {"numpy", "pandas", "scikit-learn", "lightgbm", "xgboost"} <= set(ml.sandbox.libraries)
    assert ml.sandbox.libraries["pandas"] == ml.prints("import pandas; print(pandas.__version__)")


def test_libraries_that_do_not_import_are_reported(new_node, new_python):
    python, site = new_python
    for module in ("xgboost", "torch"):
        (site / f"{module}.py").write_text("print('x' * 99_999); raise OSError('no such library')")
    (site / "keras.py").write_text("import ctypes; ctypes.string_at(0)")
    (site / "catboost.py").write_text("__version__ = '1.2'")
    (site / "PIL").mkdir()
    (site / "PIL/__init__.py").write_text("__version__ = '11.0'")
    (site / "PIL/Image.py").touch()
    sandbox = new_node(python=python).sandbox
    assert sandbox.libraries == {"catboost": "1.2", "pillow": "11.0"}
    assert "SIGSEGV" in sandbox.broken_libraries.pop("keras")
    assert sandbox.broken_libraries == dict.fromkeys(["xgboost", "torch"], "OSError: no such library")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a system-call filter")
@pytest.mark.parametrize(
    ("missing", "expected"),
    [({}, "landlock"), ({"landlock_create_ruleset": (444, 444)}, "none")],
    ids=["no namespaces", "nothing"],
)
def test_a_system_that_lacks_mechanisms(harness_process, sandboxes, bare_python, missing, expected):
    sandboxes(expected, libraries=False)
    process = harness_process(f"""
        from harness.common.errors import HarnessError
        from harness.sandbox.server import kernel, seccomp
        calls = {{"unshare": (272, 97), **{missing!r}}}
        seccomp._NUMBERS.update(calls)
        kernel.prctl(kernel.PR_SET_NO_NEW_PRIVS, 1)
        seccomp.install(seccomp.program(families=[1], refused=calls))
        for isolation in ("preferred", "required"):
            with Sandbox(Limits(), isolation=isolation, python={bare_python!r}) as sandbox:
                try:
                    asyncio.run(sandbox.ready())
                    print(sandbox.isolation)
                except HarnessError as error:
                    print(error)
    """)
    preferred, required = process.stdout.read().splitlines()
    assert preferred == expected
    assert "sandbox=none" in required if expected == "none" else required == expected


def test_lightgbm_works_on_a_system_without_libgomp(harness_process, sandboxes, tmp_path):
    sandboxes("namespaces", libraries=False)
    code = (
        "import os; os.system('python -c \"import ctypes; ctypes.CDLL(%r)\" && echo lent' % 'libgomp.so.1')"
    )
    process = harness_process(f"""
        import ctypes, os, pathlib
        from contextlib import suppress
        from harness.sandbox.server import kernel
        user, group = os.getuid(), os.getgid()
        kernel.call("unshare", kernel.CLONE_NEWUSER | kernel.CLONE_NEWNS)
        for name, text in dict(setgroups="deny", uid_map=f"0 {{user}} 1", gid_map=f"0 {{group}} 1").items():
            pathlib.Path("/proc/self", name).write_text(text)
        with suppress(OSError):
            ctypes.CDLL("libgomp.so.1")
        for path in {{word for word in open("/proc/self/maps").read().split() if "libgomp" in word}}:
            kernel.mount("/dev/null", path, flags=kernel.MS_BIND)
        with Sandbox(Limits()) as sandbox:
            execution = asyncio.run(sandbox.run({code!r}, "{tmp_path}/node", "{tmp_path}"))
            print("lightgbm" in sandbox.libraries, execution.output)
    """)
    assert process.stdout.read().split() == ["True", "lent"]
