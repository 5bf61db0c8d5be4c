import inspect
import re
import runpy

from fakes import variants_named
from support import scoring

from harness.agents.aide import Aide
from harness.common.files import shipped
from harness.search.seams import Intervention

DOCS = shipped("conf").parent / "docs"
MANUAL = (DOCS / "extending.md").read_text()
PARTS = runpy.run_path(DOCS / "example/my_parts.py")
Hurry, Restarts = PARTS["Hurry"], PARTS["Restarts"]


def test_hurry(rehearse):
    run = rehearse([scoring(0.5)] * 2, Restarts(), hurry=Hurry(seconds=-1))
    assert "Make it faster" in run.prompts[1]


def test_the_manual_shows_that_test_and_lists_every_section(rehearse):
    class Listing(Intervention):
        order = 10

        def advise(self, node, prompt):
            titles.update(prompt.sections, prompt.memory)

    titles = set()
    rehearse([scoring(0.5)], Aide(), seconds=60, listing=Listing(), **variants_named("full", "hpo", "eda"))
    table = MANUAL.partition("| Part | Sections |\n|---|---|\n")[2].partition("\n\n")[0]
    assert titles == set(", ".join(re.findall(r"\| ([^|]+) \|$", table, re.M)).split(", "))
    assert inspect.getsource(test_hurry) in MANUAL
