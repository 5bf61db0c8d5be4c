import json
import os
import re
import shutil

import pytest

from harness.common.errors import HarnessError
from harness.tasks.catalog import load_task
from harness.tasks.mlebench import digest


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("zipped", [False, True])
def test_prepare_calls_its_preparer_on_a_copy(bench, command, tmp_path, zipped):
    before = files_in(bench.download)
    with pytest.raises(HarnessError, match="mlebench prepare -c fresh"):
        load_task("fresh").prepare()
    source = shutil.make_archive(tmp_path / "fresh", "zip", bench.download) if zipped else bench.download
    status, said = command("prepare", "fresh", "--from", source)
    assert status == 0 and "matches MLE-bench's checksums" in said and "git lfs pull" in said
    assert files_in(bench.download) == before
    assert load_task("fresh").data_hash() == load_task("birds").data_hash()
    assert "already prepared" in command("prepare", "fresh", "--from", source)[1]


def test_a_failed_preparation_leaves_the_old_one(bench, command, tmp_path):
    command("prepare", "fresh", "--from", bench.download)
    before = files_in(bench.data / "fresh")
    (tmp_path / "empty").mkdir()
    (tmp_path / "cut.zip").write_bytes(b"PK\x03\x04")
    for source, told in (("empty", "birds.csv"), ("cut.zip", "not a complete, readable zip")):
        status, said = command("prepare", "fresh", "--from", tmp_path / source, "--force")
        assert status == 1 and told in said and files_in(bench.data / "fresh") == before


def test_files_of_an_incomplete_split_are_not_thrown_away(bench, command):
    answers = bench.data / "fresh/prepared/private/answers.csv"
    answers.parent.mkdir(parents=True)
    answers.write_text("mine")
    status, said = command("prepare", "fresh", "--from", bench.download)
    assert status == 1 and "--force" in said and answers.read_text() == "mine"


def test_other_data_is_refused_but_can_be_linked(bench, command, tmp_path):
    other = shutil.copytree(bench.download, tmp_path / "other")
    (other / "birds.csv").write_text((other / "birds.csv").read_text().replace("0,10", "0,11"))
    status, said = command("prepare", "fresh", "--from", other)
    assert status == 1 and "public/labels.csv came out unlike" in said
    assert not load_task("fresh").competition.is_prepared
    status, said = command("prepare", "fresh", "--from", re.search("--from (.*)`", said)[1])
    assert status == 0 and "are not MLE-bench's" in said
    assert load_task("fresh").data_hash() != load_task("birds").data_hash()


def test_a_linked_folder_is_hidden_and_outlives_its_replacement(bench, command, tmp_path):
    elsewhere = shutil.copytree(bench.data / "birds", tmp_path / "elsewhere/fresh")
    (elsewhere / "raw").mkdir()
    before = files_in(elsewhere)
    assert command("prepare", "fresh", "--from", elsewhere.parent)[0] == 0
    assert {elsewhere / "prepared", elsewhere / "raw"} <= set(load_task("fresh").secret_paths())
    assert command("prepare", "fresh", "--from", bench.download, "--force")[0] == 0
    assert files_in(elsewhere) == before and not (bench.data / "fresh/prepared").is_symlink()


def test_a_leaderboard_stands_in_for_a_pointer(bench, command, tmp_path, submission):
    command("prepare", "fresh", "--from", bench.download)
    status, said = command("grade", "fresh", submission(1, 1, 1, 1))
    assert status == 1 and "Git LFS pointer" in said
    board = tmp_path / "board.csv"
    for scores in ("9\n8\n7\n", "1\n3\n2\n", "1\n1\n"):
        board.write_text(f"Score\n{scores}")
        status, said = command("prepare", "fresh", "--leaderboard", board)
        assert status == 1 and "best first" in said
    board.write_text("\ufeffRank,Score\r\n1,0.5\r\n2,80000\r\n3,90000\r\n")
    assert "3 entries" in command("prepare", "fresh", "--leaderboard", board)[1]
    assert "medal    silver" in command("grade", "fresh", submission(1, 1, 1, 1))[1]
    assert "has its own leaderboard" in command("prepare", "birds", "--leaderboard", board)[1]


def test_tasks_lists_every_kind(bench, command):
    rows = {row["task"]: row for row in json.loads(command("tasks", "--json")[1])}
    assert (rows["birds"]["data"], rows["birds"]["best"]) == ("MLE-bench low", "lowest")
    assert (rows["fresh"]["prepared"], rows["fresh"]["best"]) == (False, None)
    assert rows["playground-series-s3e18"]["data"] == "Kaggle"
    assert rows["mlebench:playground-series-s3e18"]["data"] == "MLE-bench low"
    assert any(row["data"] == "program" for row in rows.values())
    said = command("tasks", "birds", "cat-in-the-dat")[1]
    assert "Weigh the birds" in said and "No medals: the test rows are ours" in said
    assert "Did you mean 'birds'?" in command("tasks", "brids")[1]


def test_identity_reads_only_parts_of_a_large_file(tmp_path):
    (tmp_path / "train").mkdir()
    with (tmp_path / "huge.bson").open("wb") as file:
        file.truncate(2**40)
    seen = [digest.folder_digest(tmp_path)]
    with (tmp_path / "huge.bson").open("r+b") as file:
        file.seek(-1, os.SEEK_END)
        file.write(b"x")
    os.utime(tmp_path / "huge.bson", (1, 1))
    seen.append(digest.folder_digest(tmp_path))
    (tmp_path / "train/new.jpg").touch()
    os.utime(tmp_path / "train", (1, 1))
    seen.append(digest.folder_digest(tmp_path))
    (tmp_path / "huge.bson").unlink()
    assert seen[0] != seen[1] != seen[2]
