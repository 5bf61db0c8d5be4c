"""How often a version is run: the start, each candidate, and the winner against the start at the end."""

import random
from statistics import mean

from harness.common.errors import HarnessError
from harness.record.failure import Failure, NodeError
from harness.record.journal import Journal
from harness.record.node import Node
from harness.sandbox import remove
from harness.tasks.program import noise
from harness.tasks.program.answer import Answer, Verdict
from harness.tasks.program.definition import Program
from harness.tasks.program.editable import EditFiles
from harness.tasks.program.meter import Meter, Product
from harness.tasks.workshop import Workshop

START_SHARE = 0.15  # of budget.seconds, after which the start is measured no further
MOST_CHALLENGERS = 3  # the next one is tried only if one fails in a fresh run
SLACK = 1.25  # on the time that is kept back for the fresh runs


class Measuring:
    def __init__(self, program: Program, files: EditFiles, workshop: Workshop) -> None:
        self.program, self.files, self.workshop = program, files, workshop
        self.journal, self.budget = workshop.journal, workshop.budget

    async def node(self, node: Node, product: Product) -> float:
        """The mean of as many readings as the node needs. A failure in any of them is a NodeError."""
        readings: list[float] = []
        with self.workshop.log(node) as log:
            meter = Meter(self.program, self.workshop.sandbox, self.budget.deadline, log)
            try:
                await self._repeat(node, meter, product, readings)
            finally:
                node.script_seconds += meter.seconds
        node.readings = readings
        if not noise.is_steady(readings):
            listed = ", ".join(f"{reading:.6g}" for reading in readings)
            node.output += f"\n\nThe score is the mean of {len(readings)} runs: {listed}."
        return mean(readings)

    async def verdict(self, chosen: Node, answer: Answer) -> Verdict:
        """The search's scores flatter what it chose, so none of them enters the gain."""
        start, merit = self.journal.nodes[0], self.journal.merit
        others = sorted(set(self.journal.valid) - {chosen}, key=lambda node: (-merit(node), node.step))
        leaders = [node for node in (chosen, *others) if merit(node) > merit(start)]
        for challenger in leaders[:MOST_CHALLENGERS]:
            try:
                return await self._duel(start, challenger, answer)
            except NodeError:
                continue
        if self.program.test:
            await self._fresh_start(start, 0, answer)
        return Verdict(start=start.readings)

    async def _repeat(self, node: Node, meter: Meter, product: Product, readings: list[float]) -> None:
        texts, spare = self.files.written(node.code), Product(product.folder.with_name("again"))
        while not readings or not self._is_settled(readings):
            seed = self._seed("search", node, len(readings))
            try:
                readings.append(await meter.measure(texts, seed, spare if readings else product))
            except NodeError as error:
                if error.failure is Failure.DEADLINE and self._stands_as_it_is(readings):
                    break
                node.output = "\n\n".join(meter.transcript)
                raise
            node.output = "\n\n".join(meter.transcript)
            if node.operator == "start":
                _require_products(self.program, product)
        remove(spare.folder)

    def _is_settled(self, readings: list[float]) -> bool:
        if self.journal.best:
            best = readings_of(self.journal.best)
            return noise.is_settled(readings, best, self.program.sign, self.program.repeats)
        is_costly = self.budget.seconds and self.budget.elapsed > START_SHARE * self.budget.seconds
        return noise.start_is_known(readings, 2 if is_costly else self.program.repeats)

    def _stands_as_it_is(self, readings: list[float]) -> bool:
        """When time runs out, one reading is not enough for a gain that is within the noise."""
        if len(readings) != 1 or not self.journal.best:
            return bool(readings)
        return noise.leads_clearly(readings, readings_of(self.journal.best), self.program.sign)

    async def _duel(self, start: Node, challenger: Node, answer: Answer) -> Verdict:
        verdict = Verdict(start=[], step=challenger.step)
        began = self.budget.elapsed
        for pair in range(self.program.repeats):
            for node in (start, challenger) if pair % 2 else (challenger, start):  # so that drift cancels
                if node is start:
                    verdict.start.append(await self._fresh_start(start, pair, answer))
                else:
                    verdict.challenger.append(await self._fresh(challenger, pair, answer.product))
            if self._is_decided(verdict, start, challenger, self.budget.elapsed - began):
                break
        verdict.improved = noise.Gain.between(verdict.start, verdict.challenger, self.program.sign).is_real
        return verdict

    def _is_decided(self, verdict: Verdict, start: Node, challenger: Node, seconds: float) -> bool:
        pairs = len(verdict.start)
        sides = [*start.readings, *verdict.start], [*readings_of(challenger), *verdict.challenger]
        if all(map(noise.is_steady, sides)):
            return pairs >= noise.STEADY_PAIRS
        if pairs < noise.LEAST_PAIRS:
            return False
        if self.budget.seconds and self.budget.elapsed + seconds / pairs > self.budget.seconds:
            return True
        return noise.Gain.between(verdict.start, verdict.challenger, self.program.sign).is_plain

    async def _fresh_start(self, start: Node, count: int, answer: Answer) -> float:
        try:
            return await self._fresh(start, count, answer.start_product)
        except NodeError as error:
            raise HarnessError(f"The untouched project worked at first, but now fails: {error}") from None

    async def _fresh(self, node: Node, count: int, product: Product) -> float:
        meter = Meter(self.program, self.workshop.sandbox)
        return await meter.measure(self.files.written(node.code), self._seed("fresh", node, count), product)

    def _seed(self, purpose: str, node: Node, count: int) -> int:
        return random.Random(f"{self.workshop.seed}/{purpose}/{node.ticket}/{count}").getrandbits(31)


def readings_of(node: Node) -> list[float]:
    """An intervention may have scored a node without running it."""
    return node.readings or [node.validation_score or 0.0]


def closing_seconds(program: Program, journal: Journal, seconds: float) -> float:
    """Time for all the fresh runs if a third of the budget will do, and for the fewest if half of it will."""
    if not journal.best:
        return 0.0
    sides = journal.nodes[0], journal.best
    pair = SLACK * sum(node.script_seconds / len(readings_of(node)) for node in sides)
    if all(noise.is_steady(node.readings) for node in sides):
        return min(noise.STEADY_PAIRS * pair, seconds / 2)
    return min(program.repeats * pair, max(noise.LEAST_PAIRS * pair, seconds / 3), seconds / 2)


def _require_products(program: Program, product: Product) -> None:
    """Either slip would give every candidate the start's score."""
    if not (program.score or program.test):
        return
    field, names = "score" if program.score else "test", product.names()
    rule = f"`{field}` sees the original project and the new files that `run` writes, never the edited files"
    if not names:
        raise HarnessError(
            f"{rule}, and `{program.run}` wrote no file in the project. Have it write its results to one. "
            f"An evaluator that imports the edited code belongs in `run`, with no `{field}`."
        )
    stale = [str(name) for name in names if (program.root / name).exists()]
    if stale:
        raise HarnessError(
            f"{rule}. It would see the old {', '.join(stale[:5])}, not what `{program.run}` writes there. "
            f"Remove what earlier runs left in {program.root}."
        )
