import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.prompts.replies import json_object, number, plan_and_script


@pytest.mark.parametrize(
    "reply",
    [
        "Plan.\n```python\nimport os\n```",
        "Plan.\r\n```Python\r\nimport os\r\n```\r\nDone.",
        "Plan.\n```bash\npip install x\n```\nThen:\n```python\nimport os\n```",
        "Plan.\n```\npip install x\n```\n```\nimport os\n```",
        "<think>Maybe\n```python\nimport wrong\n```\n</think>\nPlan.\n```py\nimport os\n```",
        "Hm.\n```python\nimport wrong\n```\n</think>\nPlan.\n```python\nimport os\n```",
        "Plan.\n  ```python\n  import os\n  ```",
        "Plan. ```python\nimport os\n```",
        "Plan.```python\nimport os\n``` Done.",
        "Plan.\n    ```python\n    import os\n```",
        "Hm.\n```python\nimport wrong\n```\nNo.</think>\nPlan.\n```python\nimport os\n```",
        "<thought>\n```python\nimport wrong\n```\n</thought>Plan.\n```python\nimport os\n```",
        "Plan.\n```python\nimport os\n```\n```python\nnot ( python\n```\n```text\nok\n```",
    ],
)
def test_the_script_is_found(reply):
    assert plan_and_script(reply) == ("Plan.", "import os\n")


def test_a_closing_fence_may_touch_the_last_line():
    assert plan_and_script("Plan.\n```python\nimport os```") == ("Plan.", "import os")


def test_blocks_are_joined_and_a_longer_fence_may_hold_a_shorter():
    assert plan_and_script("```python\na = 1\n```\nand\n```python\nb = 2\n```")[1] == "a = 1\n\nb = 2\n"
    assert plan_and_script('````python\ns = """\n```\n"""\n````')[1] == 's = """\n```\n"""\n'


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "Sorry",
        "print(1)",
        "```python\nimport os",
        "```bash\nls\n```",
        "```\nHello\n```",
        "```python\n```",
    ],
)
def test_prose_is_never_a_script(reply):
    assert plan_and_script(reply) is None


LOAD = "import pandas as pd\ntrain = pd.read_csv('input/train.csv')\n"
FIT = (
    "model = train.groupby('kind').target.mean()\nscore = float(model.std())\nguess = train.kind.map(model)\n"
)
SAVE = "guess.to_csv('submission/submission.csv')\nprint(f'VALIDATION_SCORE={score}')\n"
WHOLE = LOAD + FIT + SAVE
BROKEN = WHOLE.replace("mean()", "mean(")
IN_MAIN = "import pandas as pd\ndef main():\n    pd.DataFrame().to_csv('submission/submission.csv')\n"


def reply_of(*blocks, between="Then:"):
    return "Plan.\n" + f"\n{between}\n".join(f"```python\n{code}```" for code in blocks)


@pytest.mark.parametrize(
    "blocks",
    [
        ("model = train.groupby('knid').target.mean()\n", WHOLE),
        ("from sklearn import nothing\n", WHOLE),
        ("    return model.fit(\n", WHOLE),
        (WHOLE, "model = Forest(depth=3).fit(train)\n"),
        (WHOLE, "from x import Forest\nForest().fit(train).predict().to_csv('submission/submission.csv')\n"),
        (WHOLE, "print(train.head())\n"),
        (WHOLE, WHOLE),
        (WHOLE.replace("kind", "a_misspelt_kind"), WHOLE),
        (BROKEN + "# as it was\n", WHOLE),
    ],
)
def test_a_quoted_line_or_a_snippet_is_no_part_of_a_whole_script(blocks):
    assert plan_and_script(reply_of(*blocks))[1] == WHOLE


def test_the_only_block_that_writes_the_submission_is_no_aside():
    parts = "import pandas as pd\ntable = pd.DataFrame()\nprint(table)\n", "table.to_csv('submission.csv')\n"
    reply = reply_of(*parts, between="Finally, write it (clipping is optional):")
    assert plan_and_script(reply)[1] == "\n".join(parts)


def test_an_alternative_script_does_not_replace_the_first():
    assert (
        plan_and_script(reply_of(WHOLE, WHOLE.replace("mean", "max"), between="Alternatively:"))[1] == WHOLE
    )


@pytest.mark.parametrize(
    "parts",
    [
        (LOAD, FIT, SAVE),
        (LOAD + FIT, SAVE),
        (LOAD, FIT + SAVE),
        (IN_MAIN, "main()\n"),
        (LOAD, FIT, SAVE + "(\n"),
    ],
)
def test_the_parts_of_one_script_are_joined(parts):
    assert plan_and_script(reply_of(*parts))[1] == "\n".join(parts)
    assert plan_and_script(reply_of("model.fit(train)\n", *parts))[1] == "\n".join(parts)


@pytest.mark.parametrize("blocks", [(BROKEN, "x = 1\n"), ("import os\n", BROKEN)])
def test_a_snippet_never_runs_in_place_of_a_script_that_does_not_compile(blocks):
    assert plan_and_script(reply_of(*blocks))[1] == BROKEN


@pytest.mark.parametrize(
    "reasoning",
    [
        "Try\n```python\nimport draft\n```\nNo, that's wrong.</think>",
        "Try\n```python\nimport draft\n```</think>",
        "Try\n```python\nimport draft\nor not.</think> ",
        "<think>One</think>\n<think>```python\nimport draft\n```\nTwo</think>",
        "[THINK]```python\nimport draft\n```\nNo[/THINK]",
    ],
)
def test_a_draft_in_the_reasoning_is_not_run(reasoning):
    assert plan_and_script(reasoning + reply_of(WHOLE)) == ("Plan.", WHOLE)


def test_reasoning_that_never_ends_holds_no_script():
    assert plan_and_script("<think>" + reply_of(WHOLE)) is None


AWKWARD = ["```", "```python", "````", "</think>", "<think>", "text", "\n", " ", "# "]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(AWKWARD), max_size=8).map("".join), st.sampled_from(["", "\nDone."]))
def test_no_string_or_comment_cuts_a_script(text, ending):
    for line in (f'note = """{text}"""\n', f"note = {text!r}\n", f"# {text!r}\n"):
        assert plan_and_script(reply_of(LOAD + line + SAVE) + ending) == ("Plan.", LOAD + line + SAVE)


def test_json_among_text():
    reply = 'Like {"a": 1} or {broken. ```json\n{"is_bug": false, "summary": "a } b\nc", "x": {"y": 1}}\n``` Bye {"z": 2}'
    assert json_object(reply, "is_bug") == {"is_bug": False, "summary": "a } b\nc", "x": {"y": 1}}
    assert json_object("All fine.", "is_bug") is None


def test_numbers():
    assert [number(value) for value in ("0.8", 1, " 1e-3 ")] == [0.8, 1.0, 0.001]
    assert {number(value) for value in ("N/A", "nan", float("inf"), True, None, [1], 10**400)} == {None}
