import pytest

from harness.prompts.edits import EditError, apply_edits

SCRIPT = "max_depth = 10\nrate = 0.15  \nfor fold in folds:\n    fit(fold, trees=100)\n    log(fold)\n"


def edit(old, new):
    return f"Change it.\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"


@pytest.mark.parametrize(
    ("old", "new", "before", "after"),
    [
        ("trees=100", "trees=500", "trees=100", "trees=500"),
        (", trees=100", "", ", trees=100", ""),
        (
            "rate = 0.15\nfor fold in folds:",
            "for fold in few:",
            "rate = 0.15  \nfor fold in folds:",
            "for fold in few:",
        ),
        ("log(fold)", "log(fold)\nsave(fold)", "log(fold)", "log(fold)\n    save(fold)"),
        ("log(fold)", "log(fold)\n    save(fold)", "log(fold)", "log(fold)\n    save(fold)"),
    ],
)
def test_text_that_occurs_once_is_replaced_though_it_is_no_whole_line(old, new, before, after):
    assert apply_edits(SCRIPT, edit(old, new)) == ("Change it.", SCRIPT.replace(before, after))


def test_a_whole_line_wins_over_a_part_of_another():
    assert apply_edits("a = 1\nb = a = 1\n", edit("a = 1", "a = 2"))[1] == "a = 2\nb = a = 1\n"


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (edit("depth = 10", "depth = 5"), "'depth = 10', is not in the script"),
        (edit("rate = 0", "rate = 1"), "is not in the script"),
        (edit("trees=100", "trees=1") + edit("fold", "part"), "edit 2, .* occurs 3 times"),
        (edit("log(fold)", "log(fold"), "does not compile: .* never closed, at 'log\\(fold'"),
        (edit("", "x"), "empty"),
        ("<<<<<<< SEARCH\nlog(fold)\n", "lacks"),
    ],
)
def test_an_edit_in_doubt_is_refused_with_the_reason(reply, why):
    with pytest.raises(EditError, match=why):
        apply_edits(SCRIPT, reply)


def test_a_headings_underline_is_not_taken_for_the_divider():
    script = '"""Usage\n=====\nrun it slowly\n"""\n'
    reply = edit('"""Usage\n=====\nrun it slowly', '"""Use\n=====\nrun it')
    assert apply_edits(script, reply)[1] == '"""Use\n=====\nrun it\n"""\n'
    with pytest.raises(EditError, match="exactly one"):
        apply_edits(script, reply.replace("\n=====\n", "\n=======\n"))
