"""One competition, as MLE-bench describes it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.common.errors import HarnessError, nearest
from harness.tasks.listing import data_dir
from harness.tasks.mlebench.installation import Installation, require

PREFIX = "mlebench:"  # asks for MLE-bench's version of a task that we also define
POINTER = b"version https://git-lfs"


@dataclass(frozen=True)
class Competition:
    installation: Installation
    id: str
    description: str
    metric: str
    public: Path
    private: Path
    raw: Path
    sample: Path
    leaderboard: Path  # its own, which may be only a pointer

    @classmethod
    def named(cls, name: str) -> "Competition":
        installation = require()
        if name not in installation.ids:
            raise HarnessError(f"MLE-bench has no competition {name!r}.{nearest(name, installation.ids)}")
        facts = installation.ask("describe", name=name)
        description, metric = facts.pop("description"), facts.pop("metric")
        paths = {key: Path(path) for key, path in facts.items()}
        return cls(installation, name, description, metric, **paths)

    def ask(self, question: str, **arguments: Any) -> Any:
        return self.installation.ask(question, name=self.id, **arguments)

    @property
    def prepared(self) -> Path:
        return self.public.parent

    @property
    def is_prepared(self) -> bool:
        return bool(self.ask("is_prepared"))

    @property
    def stand_in_board(self) -> Path:
        return data_dir() / self.id / "mlebench-leaderboard.csv"

    @property
    def has_own_board(self) -> bool:
        return self.leaderboard.exists() and not self.leaderboard.read_bytes().startswith(POINTER)

    @property
    def has_board(self) -> bool:
        return self.has_own_board or self.stand_in_board.exists()

    @property
    def how_to_get_board(self) -> str:
        return (
            f"{self.leaderboard} is only a Git LFS pointer, and MLE-bench takes the direction and medals "
            f"from it. Run `git lfs pull` there, or `harness prepare {PREFIX}{self.id} --leaderboard FILE`."
        )

    @property
    def board_file(self) -> Path:
        if not self.has_board:
            raise HarnessError(self.how_to_get_board)
        return self.leaderboard if self.has_own_board else self.stand_in_board

    @cached_property
    def board(self) -> dict[str, Any]:
        """`lower_is_better`, and `scores`, best first."""
        return dict(self.ask("board", board=self.board_file))

    @property
    def lower_is_better(self) -> bool:
        return bool(self.board["lower_is_better"])
