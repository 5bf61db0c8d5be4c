"""Which run some settings stand for, and where it is stored. The task must be prepared."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from harness.common.errors import HarnessError
from harness.common.hashing import short_hash
from harness.common.nesting import flatten
from harness.record.folder import RunFolder
from harness.record.formats import FORMAT
from harness.record.result import Standing
from harness.study import fingerprints
from harness.study.matching import essence, new_settings, same_settings, server
from harness.study.settings import Settings

SHARED_BY_ARMS = ("llm", "review", "allow_eda", "budget", "sandbox", "cores")
NOT_A_CONDITION = re.compile(r"llm\.(params\.)?seed|.*_target_")
OWN_TO_AN_ARM = ("agent", "variant", "workers", "cv_folds", "heldout")
ANY_ID = "[0-9a-f]" * 12

OTHER_DATA = "the task's data or definition has changed"
OLD_VERSION = "made by an earlier version of the harness, with other prompts and variants"
CHOICES = (
    "Add on_change=keep to reuse or resume such runs as they are, "
    "or on_change=rerun to pay for new ones beside them."
)


@dataclass(frozen=True)
class Stored:
    folder: RunFolder
    changes: list[str]  # why it is not what the settings would give now


def find(settings: Settings) -> Stored | None:
    """The stored run that the settings stand for."""
    return _choose(settings, neighbours(settings))


def folder_of(settings: Settings) -> RunFolder:
    others = neighbours(settings)
    if stored := _choose(settings, others):
        return stored.folder
    identity = flatten(essence(settings.without_secrets()))
    identity |= {"task": settings.source.data_hash(), "label": settings.label}
    if (settings.llm or {}).get("judge_params") is not None:
        identity["own_judge_params"] = True  # flattened, an empty mapping looks like an unset one
    name, taken = short_hash(identity), {_id_of(folder) for folder in others}
    while name in taken:
        name = short_hash(name)
    return RunFolder(_arm_folder(settings) / f"seed{settings.seed}-{name}")


def neighbours(settings: Settings) -> list[RunFolder]:
    """The stored runs of the same task, agent, variant and seed."""
    paths = sorted(_arm_folder(settings).glob(f"seed{settings.seed}-{ANY_ID}"))
    return [folder for folder in map(RunFolder, paths) if folder.standing_file.exists() or folder.finished]


def changes_since(folder: RunFolder, settings: Settings) -> list[str]:
    """What has changed since a run with these settings was begun."""
    state, old, new = folder.state(), folder.config(), settings.without_secrets()
    changes = []
    if state.data != settings.source.data_hash():
        changes.append(OTHER_DATA)
    if server(old) != server(new):
        changes.append(f"the model's server was {server(old)}, and is now {server(new)}")
    if state.fingerprints[fingerprints.VERSION] != str(FORMAT):
        return [*changes, OLD_VERSION]
    old_parts, new_parts = sorted(old.get("variant") or ()), sorted(settings.variant)
    if old_parts != new_parts:
        changes.append(f"the variant had {', '.join(old_parts)}, and now has {', '.join(new_parts)}")
    changes += [f"{name} is a new setting" for name in new_settings(essence(old), essence(new))]
    changes += [f"{name} has changed" for name in fingerprints.edits(settings, state.fingerprints)]
    return changes


def settle(runs: list[Settings]) -> str | None:
    """Stop unless the user has said what to do with stored runs that differ. Returns a note on those kept."""
    fingerprints.look_again()
    counts: Counter[str] = Counter()
    undecided, all_finished = set(), True
    for settings in runs:
        stored = find(settings)
        all_finished &= stored is not None and stored.folder.finished
        if stored is None:
            continue
        counts.update(stored.changes)
        if settings.on_change == "stop":
            undecided.update(stored.changes)
        elif OTHER_DATA in stored.changes and not stored.folder.finished:
            raise HarnessError(f"{stored.folder.path} cannot be resumed: {OTHER_DATA}. Use on_change=rerun.")
    listing = "".join(f"\n  {count} × {change}" for change, count in counts.items())
    only_read = all_finished and undecided == {OLD_VERSION}  # so nothing is paid for, and nothing is mixed
    if undecided and not only_read:
        raise HarnessError(
            f"Stored runs have these settings, but would not come out the same now:{listing}\n{CHOICES}"
        )
    if counts:
        return f"Stored runs are kept as they are (on_change=rerun would do them again):{listing}"
    return None


def announce(settings: Settings) -> RunFolder:
    folder = folder_of(settings)
    folder.plan(header(settings, folder), settings.without_secrets())
    return folder


def header(settings: Settings, folder: RunFolder) -> Standing:
    config, source = settings.without_secrets(), settings.source
    essential = essence(config)
    shared = flatten({key: essential[key] for key in SHARED_BY_ARMS})
    return Standing(
        format=FORMAT,
        id=_id_of(folder),
        task=source.id,
        agent=settings.agent_name,
        variant=settings.label,
        seed=settings.seed,
        model=settings.model_name,
        offline=settings.offline,
        data=source.data_hash(),
        metric=source.metric,
        lower_is_better=source.lower_is_better,
        budget=config["budget"],
        conditions={key: value for key, value in shared.items() if not NOT_A_CONDITION.fullmatch(key)},
        arm_settings=flatten({key: config[key] for key in OWN_TO_AN_ARM}),
        extends=settings.extends,
    )


def _choose(settings: Settings, folders: list[RunFolder]) -> Stored | None:
    """The run that differs least and has come furthest, or else one that is only planned."""
    config = settings.without_secrets()
    begun, planned = [], None
    for folder in folders:
        if not same_settings(folder.config(), config):
            continue
        if folder.begun:
            begun.append(Stored(folder, changes_since(folder, settings)))
        elif folder.state().data == settings.source.data_hash():
            planned = planned or Stored(folder, [])
    if settings.on_change == "rerun":
        begun = [stored for stored in begun if not stored.changes]
    return min(begun, key=_distance, default=planned)


def _distance(stored: Stored) -> tuple[bool, int, bool]:
    return OTHER_DATA in stored.changes, len(stored.changes), not stored.folder.finished


def _arm_folder(settings: Settings) -> Path:
    return settings.results / settings.source.id / settings.agent_name / settings.label


def _id_of(folder: RunFolder) -> str:
    return folder.path.name.rpartition("-")[2]
