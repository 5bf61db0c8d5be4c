"""Finding a script's certain failures before paying for its full run. In doubt, the script runs."""

import ast
import inspect
import json
import re
import traceback
import warnings
from dataclasses import dataclass, field

from harness.interventions.preflight import probe
from harness.interventions.preflight.sample import holds_on_all_rows, tests_its_size
from harness.interventions.preflight.uses import checks_for
from harness.record.failure import Failure
from harness.record.node import Node
from harness.sandbox import Execution
from harness.search.seams import Intervention
from harness.search.state import Move
from harness.tasks.script import Sample, ScriptTask
from harness.tasks.seam import Capability


@dataclass
class Preflight(Intervention):
    needs = frozenset({Capability.TREE, Capability.SCRIPTS})
    order = 2  # a script that has been run before needs no check

    large_rows: int = 50_000
    sample_rows: int = 2_000
    sample_timeout: float = 60
    max_repairs: int = 3
    rejected: dict[int, Node] = field(default_factory=dict)  # not yet sent back

    async def start(self) -> None:
        assert isinstance(self.lab.task, ScriptTask)
        folder = self.lab.workshop.scratch / "sample"
        self.sample = self.lab.task.sample(folder, self.large_rows, self.sample_rows)

    def steer(self, move: Move) -> Move:
        for node in self.rejected.values():
            if not self.lab.state.width(node):
                move = Move("debug", node)
                self.note(move, f"Sent step {node.step} straight back for repair.", sent_back=node.step)
                break
        return move

    async def screen(self, node: Node) -> bool:
        try:
            with warnings.catch_warnings(action="ignore"):
                compile(node.code, "solution.py", "exec", dont_inherit=True)
                tree = ast.parse(node.code)
        except SyntaxError as error:
            # The solutions' Python may be newer than ours.
            confirm = f"compile({node.code!r}, 'solution.py', 'exec')"
            execution = await self._probe(confirm, node)
            if not execution.error or execution.failure is not Failure.ERROR:
                return False
            node.output = "".join(traceback.format_exception_only(error))
            node.fail(f"{type(error).__name__}: {error.msg}", [error.lineno or 1])
            self.note(node, "Rejected it without a run: it does not compile.", rejected_by="syntax")
        except (ValueError, RecursionError):
            return False
        else:
            await self._check_libraries(node, tree)
            if not node.is_buggy and self.sample and not tests_its_size(tree):
                await self._try_sample(node, tree, self.sample)
        return node.is_buggy

    def observe(self, node: Node) -> None:
        if node.parent is not None:
            self.rejected.pop(node.parent, None)
        repairable = not node.dead_end and self.lab.journal.debug_depth(node) < self.max_repairs
        if "rejected_by" in node.notes.get(self.name, {}) and repairable:
            self.rejected[node.step] = node

    async def _probe(self, script: str, node: Node) -> Execution:
        return await self.lab.workshop.run(script, node, "probe", self.lab.task.public, self.sample_timeout)

    async def _check_libraries(self, node: Node, tree: ast.Module) -> None:
        checks = checks_for(tree)
        if not checks:
            return
        script = f"{inspect.getsource(probe)}\nmain({checks!r})\n"
        execution = await self._probe(script, node)
        found = re.search(f"^{probe.MARK}(.*)$", execution.output, re.M)
        if found:
            line, error = json.loads(found[1])
            source = node.code.split("\n")[line - 1].strip()
            node.output = (
                f'Not run, because this would fail:\n  File "solution.py", line {line}\n    {source}\n{error}'
            )
            node.fail(error, [line])
            said = f"Rejected it without a run: the installed libraries refuse line {line}."
            self.note(node, said, rejected_by="libraries")

    async def _try_sample(self, node: Node, tree: ast.Module, sample: Sample) -> None:
        execution = await self.lab.workshop.run(node.code, node, "sample", sample.folder, self.sample_timeout)
        error, lines = execution.error, execution.error_lines
        if error and holds_on_all_rows(error, lines, tree, sample.targets, sample.typical):
            node.output = f"Tried on {self.sample_rows} training rows:\n{execution.output}"
            node.fail(error, lines)
            said = (
                f"Rejected it without a full run: it failed on {self.sample_rows} rows, as it would on all."
            )
            self.note(node, said, rejected_by="sample")
