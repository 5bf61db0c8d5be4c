import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import harness
from harness import HarnessError
from harness.prompts.edits import EditError
from harness.tasks.catalog import load_task
from harness.tasks.program import contents
from harness.tasks.program.changes import changed
from harness.tasks.program.editable import EditFiles, plain

PIECES = ["a", "é", " ", "\n", "\n", "\r\n", "\r", "\f", "# ==> b <==", "#", "```", "-- x", "\\ No", "\ufeff"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
NAMES = st.sampled_from(["a.py", "my dir/my file.c", "naïve.txt", 'say "hi"\\.md'])


@settings(derandomize=True, deadline=None)
@given(TEXTS, TEXTS)
def test_files_come_back_from_a_nodes_code(one, other):
    files = EditFiles({"a": one, "b": other})
    assert files.split(files.start) == {"a": plain(one), "b": plain(other)}
    assert files.written(files.start) == {"a": one, "b": other}
    assert files.patch(files.start) == ""


@settings(derandomize=True, deadline=None, max_examples=60)
@given(NAMES, TEXTS, TEXTS)
def test_git_applies_the_patch_also_in_a_part_of_a_repository(tmp_path_factory, name, old, new):
    repository = tmp_path_factory.getbasetemp() / "repository"
    path = repository / "part" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if not (repository / ".git").exists():
        subprocess.run(["git", "init", "-q", repository], check=True)
    path.write_bytes(old.encode())
    files = EditFiles.read(repository / "part", [name])
    code = files.join({name: new})
    if patch := files.patch(code):
        subprocess.run(["git", "apply"], input=patch.encode(), cwd=repository / "part", check=True)
    assert path.read_bytes().decode() == files.written(code)[name]


def test_a_file_keeps_its_line_ends_and_its_missing_last_one():
    files = EditFiles({"a": "\ufeffone\r\ntwo"})
    assert files.start == "one\ntwo\n"
    assert files.written("one\nthree\n") == {"a": "\ufeffone\r\nthree"}


SEVERAL = {"src/a.c": "int x = 1;\nint y = 2;\n", "b.c": "int x = 1;\n", "run.py": "n = 3\n"}


def edit(old, new):
    return f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (
            "`b.c`\n```c\nint z;\n```\n**File: run.py**\n```python\nn = 4\n```",
            {"b.c": "int z;\n", "run.py": "n = 4\n"},
        ),
        ("### a.c\n\n```c\nint z;\n```", {"src/a.c": "int z;\n"}),
        ("Here is the new b.c in full:\n```c\nint z;\n```", {"b.c": "int z;\n"}),
        ("```c title=b.c\nint z;\n```", {"b.c": "int z;\n"}),
        ("```c\n// b.c\nint z;\n```", {"b.c": "// b.c\nint z;\n"}),
        ("```python\nn = 4\n```", {"run.py": "n = 4\n"}),
        ("b.c\n```c\nint z;\n```\nStart run.py as before:\n```bash\n./run.py\n```", {"b.c": "int z;\n"}),
        ("b.c\n```c\nint z;\n```\nIt works as run.py has:\n```python\nn\n```", {"b.c": "int z;\n"}),
        (edit("int y = 2;", "int y;"), {"src/a.c": "int x = 1;\nint y;\n"}),
        (f"b.c\n```\n{edit('int x = 1;', 'int x;')}```", {"b.c": "int x;\n"}),
        (f"In `b.c`:\n```c\nint x\n```\nis slow.\n{edit('n = 3', 'n = 5')}", {"run.py": "n = 5\n"}),
        (
            f"b.c\n{edit('int x = 1;', 'int x;')}run.py\n```python\nn = 4\n```",
            {"b.c": "int x;\n", "run.py": "n = 4\n"},
        ),
    ],
)
def test_replies_that_change_several_files(reply, expected):
    assert changed(SEVERAL, f"A plan.\n\n{reply}")[1] == SEVERAL | expected


@pytest.mark.parametrize(
    ("reply", "complaint"),
    [
        ("```c\nint z;\n```", "file's name"),
        (edit("int x = 1;", "int x;"), "fits src/a.c and b.c"),
        (f"b.c\n{edit('int y = 2;', '')}", "is not in"),
        (f"{edit('n = 3', 'n = 4')}b.c\n{edit('int y = 2;', '')}", "edit 2"),
        ("score.py\n```python\nprint(1)\n```", "only src/a.c, b.c, run.py may change"),
    ],
)
def test_replies_that_leave_the_file_in_doubt(reply, complaint):
    with pytest.raises(EditError, match=complaint):
        changed(SEVERAL, reply)


def test_one_file_needs_no_name():
    texts = {"Makefile": "all:\n\tcc a.c\n"}
    reply = "Optimise.\n```make\nall:\n\tcc -O2 a.c\n```\nRun:\n```bash\nmake\n```"
    assert changed(texts, reply) == ("Optimise.", {"Makefile": "all:\n\tcc -O2 a.c\n"})
    assert changed(texts, "Nothing to add.") is None


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"edit": "gues.sh"}, "Did you mean 'guess.sh'"),
        ({"hidden": "privat"}, "there is no privat"),
        ({"edit": "private/target"}, "is hidden"),
        ({"edit": "private", "hidden": []}, "is not a file"),
        ({"edit": "../guess.yaml"}, "does not lie within"),
        ({"edit": "latin.txt"}, "not text in UTF-8"),
        ({"edit": "app/main.py"}, "lies in a Python environment"),
        ({"edit": ".vscode/tasks.json"}, "a tool's folder"),
        ({"direction": "min"}, "'minimize' or 'maximize'"),
        ({"project": "nowhere"}, "is not a folder"),
        ({"run": " "}, "task.run: it is empty"),
    ],
)
def test_slips_in_a_definition(game, changes, complaint):
    (game.root / "latin.txt").write_bytes("café".encode("latin-1"))
    game.write({"app/pyvenv.cfg": "", "app/main.py": "", ".vscode/tasks.json": ""})
    with pytest.raises(HarnessError, match=complaint):
        load_task(game.definition(**changes)).prepare()


def test_identity_follows_the_contents_and_reads_each_file_once(game, monkeypatch):
    def identity(**changes):
        return load_task(game.definition(**changes)).data_hash()

    read = []
    monkeypatch.setattr(contents, "SETTLED_NS", -1)
    monkeypatch.setattr(contents, "file_hash", lambda path: read.append(path.name) or path.read_text())
    first = identity()
    read.clear()
    assert identity() == first and not read
    os.utime(game.root / "score.sh", (0, 0))
    game.write({".git/index": "", "__pycache__/a.pyc": "", ".venv/pyvenv.cfg": ""})
    assert identity() == first and read == ["score.sh"]
    assert identity(score="bash ./score.sh") != first
    game.write({"private/target": "42421\n"})
    assert identity() != first


def test_a_copy_links_what_is_large(game, tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "MOST_COPIED", 1000)
    game.write({"data/big": "x" * 2000})
    contents.copy(game.root, tmp_path / "copy", without=[game.root / "private"])
    assert (tmp_path / "copy/data/big").readlink() == game.root / "data/big"
    assert sorted(path.name for path in (tmp_path / "copy").iterdir()) == ["data", "guess.sh", "score.sh"]
    assert not (tmp_path / "copy/guess.sh").is_symlink()


def test_a_copy_keeps_empty_folders(game, tmp_path):
    (game.root / "out" / "plots").mkdir(parents=True)
    contents.copy(game.root, tmp_path / "copy")
    assert (tmp_path / "copy/out/plots").is_dir() and not (tmp_path / "copy/out").is_symlink()


def test_a_folder_that_is_no_answer_is_not_graded(game, tmp_path):
    with pytest.raises(HarnessError, match="grades the `answer` folder"):
        harness.grade(game.definition(), tmp_path)
