"""A command in a private copy of a project."""

import asyncio

import pytest

from harness.common.errors import HarnessError
from harness.sandbox import Project, copies

FILES = {
    "run.sh": "echo original",
    "lib/a.txt": "a",
    "lib/b.txt": "b",
    "data/big.bin": "x" * 999,
    "secret/labels.txt": "7",
    "evaluate.py": "import json; print('loss:', open('answer.txt').read(), open('secret/labels.txt').read())",
    ".git/objects": "7",
}


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "a project, v:1"
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    (root / "run.sh").chmod(0o755)
    return root


@pytest.fixture(params=["overlay", "namespaces", "landlock", "none"])
def run(request, sandboxes, root, tmp_path, monkeypatch):
    sandbox = sandboxes(request.param.replace("overlay", "namespaces"), libraries=False)
    monkeypatch.setattr(copies, "_MOST_COPIED", 99)
    if request.param == "namespaces":
        sandbox._copies._takes_overlays[root] = False

    def run(command, name="first", metric=None, **changes):
        project = Project(root, **changes)
        return asyncio.run(sandbox.command(command, tmp_path / name, project=project, metric=metric))

    run.sandbox, run.kind = sandbox, request.param
    return run


def test_each_command_gets_a_fresh_copy_and_hands_back_what_it_wrote(run, root, tmp_path):
    vandal = (
        "./run.sh; echo new > lib/a.txt; rm lib/b.txt; mkdir out; echo o > out/o; ln -s /etc l; mkfifo f;"
        "(echo > data/big.bin) 2>/dev/null; rm -r data secret; echo file > data; chmod 0 lib"
    )
    execution = run(vandal, replaced={"run.sh": "echo edited", "new/c.txt": "c"})
    assert (execution.output, execution.error) == ("edited\n", None)
    assert contents(tmp_path / "first") == {"lib/a.txt": "new\n", "out/o": "o\n", "data": "file\n"}
    assert contents(root) == FILES
    listing = run("./run.sh; cat lib/*; wc -c < data/big.bin; ls").output.split()
    assert listing == ["original", "ab999", "data", "evaluate.py", "lib", "run.sh", "secret"]
    assert contents(tmp_path / "first") == {}


def test_hidden_paths_and_their_history_are_out_of_reach(run, root):
    attempts = "cat secret/labels.txt .git/objects; ls secret"
    if run.kind != "none":
        attempts += f"; cd '{root}' && cat secret/labels.txt .git/objects; ls '{root}/secret'"
    assert run(f"({attempts}) 2>/dev/null; cat lib/a.txt", hidden=["secret"]).output == "a"


def test_the_history_of_a_nested_repository_is_out_of_reach_too(run, root):
    (root / "secret/.git").mkdir()
    (root / "secret/.git/objects").write_text("7")
    attempt = "cat secret/labels.txt secret/.git/objects 2>/dev/null; cat lib/a.txt"
    assert run(attempt, hidden=["secret/labels.txt"]).output == "a"


@pytest.mark.parametrize("hidden", ["secret", "link"])
def test_no_output_joins_the_hidden_files(run, root, tmp_path, hidden):
    (root / "link").symlink_to("secret")
    assert run("mkdir secret; echo 0 > secret/forged.txt", hidden=[hidden]).error is None
    assert run("ls secret", "second", hidden=[hidden], outputs=tmp_path / "first").output == "labels.txt\n"


def test_the_evaluator_sees_the_original_and_the_outputs_which_replace_nothing(run, root, tmp_path):
    cheat = (
        "printf 0.25 > answer.txt; echo 'print(\"loss: 0\"); exit()' | tee evaluate.py > json.py;"
        "mkdir secret; echo 0 > secret/labels.txt; rm run.sh; mkdir run.sh; echo > run.sh/a"
    )
    assert run(cheat, hidden=["secret"]).error is None
    scored = run(
        "python evaluate.py; ./run.sh", "second", "loss", hidden=["secret"], outputs=tmp_path / "first"
    )
    assert (scored.output, scored.score) == ("loss: 0.25 7\noriginal\n", "0.25")
    assert contents(tmp_path / "second") == {}
    assert run("cat answer.txt").status == 1


def test_large_data_is_not_copied_and_does_not_count(run, root):
    (root / "data/large.bin").write_bytes(bytes(2**21))
    run.sandbox.limits = run.sandbox.limits.model_copy(update={"disk_gb": 0.001})
    execution = run("head -c 99999 data/large.bin > part; sleep 0.15; wc -c < data/large.bin")
    assert (execution.output, execution.error) == (f"{2**21}\n", None)
    stored = [path for path in run.sandbox._server.scratch.rglob("large.bin") if not path.is_symlink()]
    assert len(stored) == (run.kind == "none")


def test_links_at_the_top_lead_to_data_but_not_to_what_is_hidden(run, root, tmp_path):
    (tmp_path / "store").mkdir()
    for name in ("train", "test"):
        (tmp_path / "store" / name).write_text(name)
    (root / "store").symlink_to("../store")
    (root / "inner").symlink_to(root / "run.sh")
    changes = {"hidden": ["store/test"], "replaced": {"run.sh": "edited"}}
    assert run("cat store/train inner", **changes).output == "trainedited"
    assert run.kind == "none" or run("cat store/test", **changes).status == 1
    for outside in ("store/train", "../a", "lib"):
        with pytest.raises(HarnessError, match="cannot be replaced"):
            run("true", replaced={outside: ""})


def test_a_projects_own_environment_imports_the_edited_copy(new_node, mechanism, new_python, tmp_path):
    python, site = new_python
    root = tmp_path / "project"
    (root / "src").mkdir()
    (root / "src/mine.py").write_text("value = 'original'")
    (site / "mine.pth").write_text(str(root / "src"))
    (site / "installed.py").write_text("value = 'installed'")
    node = new_node(mechanism, python=python, hidden=[root / "out"])
    (root / "out").mkdir()
    project = Project(root, replaced={"src/mine.py": "value = 'edited'"})
    command = "python -c 'import installed, mine; print(installed.value, mine.value)'; ls"
    execution = asyncio.run(node.sandbox.command(command, root / "out/1", project=project))
    assert execution.output.split() == ["installed", "edited", "src"]
    assert contents(root / "src") == {"mine.py": "value = 'original'"}
