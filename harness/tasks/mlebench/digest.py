"""What identifies a public folder, without reading 100 GB. A copy on another machine gives the same."""

import hashlib
import os
from pathlib import Path

from harness.common.files import until_changed

WHOLE_BYTES = 2**25  # a larger file is known by its size and by evenly spaced blocks
BLOCKS = 64
BLOCK_BYTES = 2**14


def folder_digest(public: Path) -> list[list[str]]:
    """The contents of the files at the top, and the names in the folders there."""
    digests = []
    for path in sorted(public.iterdir()):
        if path.exists() and not path.name.startswith(".") and path.name != "description.md":
            digests.append([path.name, _digest(path)])
    return digests


@until_changed
def _digest(path: Path) -> str:
    if path.is_dir():
        names = sorted(name for name in os.listdir(os.fsencode(path)) if not name.startswith(b"."))  # noqa: PTH208
        return hashlib.sha256(b"/".join(names)).hexdigest()
    size = path.stat().st_size
    with path.open("rb") as file:
        if size <= WHOLE_BYTES:
            return hashlib.file_digest(file, "sha256").hexdigest()
        digest = hashlib.sha256(str(size).encode())
        for block in range(BLOCKS):
            file.seek((size - BLOCK_BYTES) * block // (BLOCKS - 1))
            digest.update(file.read(BLOCK_BYTES))
    return digest.hexdigest()
