"""A script's folds run side by side, on the cores that its first fold left idle."""

from harness.search.seams import Intervention
from harness.tasks.seam import Capability


class ParallelFolds(Intervention):
    needs = frozenset({Capability.TREE, Capability.TABLE, Capability.METRIC})

    async def start(self) -> None:
        self.lab.workshop.shares_cores = True
