import itertools
import os
import shutil
import wave

import numpy as np
import pandas as pd
from PIL import Image

from harness.tasks.preview import columns as module
from harness.tasks.preview import full_preview, glimpses, preview


def test_each_kind_of_column_and_file(tmp_path):
    table = {"flag": [True] * 3 + [False] * 9, "few": ["a", "b", "a"] * 4, "size": [*range(11), None]}
    pd.DataFrame({**table, "name": ["z", "z", *"abcdefghij"]}).to_csv(tmp_path / "train.csv", index=False)
    (tmp_path / "notes.txt").write_text("Sizes are in metres.")
    (tmp_path / "long.txt").write_text("filler\n" * 30)
    (tmp_path / "meta.json").write_text('[{"a": 1}, {"b": ["x"]}]')
    (tmp_path / "broken.json").write_text("{")
    text = preview(tmp_path)
    for expected in (
        "train.csv (13 lines)",
        "train.csv has 12 rows and 4 columns",
        "flag (bool) is 25.00% True",
        "few (str) has 2 unique values: ['a', 'b']",
        "size (float64) has range: 0 to 10, 1 missing",
        "name (str) has 11 unique values, most often ['z', ",
        "Sizes are in metres.",
        '[{"a": "int", "b": ["str"]}]',
        "broken.json could not be read",
    ):
        assert expected in text
    assert "filler" not in text


def test_many_files_of_one_kind_do_not_crowd_out_the_tables(tmp_path):
    for number in range(31):
        (tmp_path / f"{number}.bin").touch()
    (tmp_path / "train.csv").write_text("id,price\n1,2\n")
    text = preview(tmp_path)
    assert "train.csv has 1 rows and 2 columns" in text and "28 other files" in text


def test_wide_tables_and_full_folders_are_shortened(tmp_path):
    pd.DataFrame({f"pixel{n}": range(20) for n in range(784)}).to_csv(tmp_path / "train.csv", index=False)
    for n in range(40):
        (tmp_path / "train" / str(n)).mkdir(parents=True)
        (tmp_path / "train" / f"{n}.png").write_bytes(b"x")
    text = preview(tmp_path)
    assert "pixel14 ... and 769 more" in text and "36 other files" in text and "36 other folders" in text
    assert len(text) < 1000


def test_a_long_table_is_sampled_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "MAX_ROWS", 20)
    pd.DataFrame({"x": range(50)}).to_csv(tmp_path / "train.csv", index=False)
    assert "has 50 rows and 1 columns. In its first 20 rows:\nx (int64) has range: 0 to 19" in preview(
        tmp_path
    )


def test_the_full_preview_names_every_column_of_a_very_wide_table(tmp_path):
    table = pd.DataFrame({f"pixel{n}": [1, 2] for n in range(784)}).assign(label="a", pixel400=[1, None])
    table.to_csv(tmp_path / "train.csv", index=False)
    assert full_preview(tmp_path, "").endswith(
        "(int64, 0 missing) pixel0 to pixel399, pixel401 to pixel783\n"
        "(float64, 1 missing) pixel400\n(str, 0 missing) label"
    )


def test_the_full_preview_has_descriptions_but_neither_text_data_nor_the_task_again(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "description.md").write_text("Predict y.")
    (tmp_path / "README").write_bytes("\ufeffCaf\u00e9 ``` prices\r\nin euros\r\n".encode())
    (tmp_path / "docs/data_dictionary.csv").write_text("name,meaning\n" + "x,the width\n" * 40)
    (tmp_path / "docs/review_1.txt").write_text("a fine film\n" * 40)
    (tmp_path / "corpus.txt").write_text("some words\n" * 5000)
    text = full_preview(tmp_path, "Predict y.\n")
    assert "````\nCaf\u00e9 ``` prices\nin euros\n````" in text and text.count("x,the width") == 40
    assert not any(words in text for words in ("Predict y", "fine film", "some words"))
    (tmp_path / "codebook.txt").write_text("lengthy " * 10_000)
    assert full_preview(tmp_path, "").count("lengthy\n... (cut short)") == 1


def test_images_sound_arrays_and_archives(tmp_path, monkeypatch):
    (tmp_path / "train/owl").mkdir(parents=True)
    for number in range(40):
        Image.new("L", (8, 6)).save(tmp_path / f"train/owl/{number}.png")
    with wave.open(str(tmp_path / "train/owl/hoot.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    np.save(tmp_path / "scan.npy", np.zeros((2, 3), "float16"))
    pd.DataFrame({"a": [1], "b": [2]}).to_parquet(tmp_path / "events.parquet")
    pd.DataFrame({"before": [1], "after": [2]}).to_csv(tmp_path / "words.csv.zip", index=False)
    for kind in ("zip", "gztar"):
        shutil.make_archive(tmp_path / "packed", kind, tmp_path / "train")
    (tmp_path / "torn.zip").write_bytes(b"PK")
    (tmp_path / "big.json").write_text('{"images": [' + "1, " * 1000 + "1]}")
    monkeypatch.setattr(glimpses, "MAX_JSON_BYTES", 1000)
    text = preview(tmp_path)
    for expected in (
        "37 other files (.png)",
        "train/owl/0.png is an image of 8 x 6 pixels, mode L",
        "hoot.wav is 0.5 s of sound at 8000 Hz",
        "scan.npy is an array of float16 with shape (2, 3)",
        "events.parquet has 1 rows. The columns are: a, b",
        "is a zip of the table words.csv. The columns are: before, after",
        "packed.zip is a zip of 41 files (40 .png, 1 .wav)",
        "packed.tar.gz is a tar archive",
        "torn.zip could not be read",
        'big.json starts with:\n```\n{"images": [1, 1',
    ):
        assert expected in text
    assert text.count("is an image") == 1


def test_a_deep_tree_is_looked_into_along_few_branches(tmp_path, monkeypatch):
    for path in itertools.product(("test", "train"), *["abcdef"] * 3):
        tmp_path.joinpath(*path).mkdir(parents=True)
        tmp_path.joinpath(*path, "scan.dcm").touch()
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda folder: listed.append(folder) or scandir(folder))
    text = preview(tmp_path)
    assert text.count("scan.dcm") == 2 and "train/" in text and len(listed) < 50
