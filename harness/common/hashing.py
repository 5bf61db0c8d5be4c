"""Short names for values and files."""

import hashlib
import json
from pathlib import Path
from typing import Any

from harness.common.files import until_changed


def short_hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


@until_changed
def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
