"""Which of the machine's files a script may see."""

import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from .messages import Job, Settings

SITE_FOLDERS = ("site-packages", "dist-packages")

# Never a whole prefix: /usr/src/app, or a project that is its own virtual environment, holds results.
_IN_A_PREFIX = (
    "bin sbin lib lib32 lib64 libexec include share/zoneinfo pyvenv.cfg targets nvvm *-conda-linux-gnu"
)
_SYSTEM = """
    usr/share usr/local/share usr/local/cuda* opt/rocm* opt/cuda nix/store gnu/store sys
    etc/ld.so.* etc/alternatives etc/localtime etc/timezone etc/passwd etc/group etc/nsswitch.conf
    etc/hosts etc/os-release etc/fonts etc/mime.types etc/python3* etc/ssl/certs etc/OpenCL
    etc/ssl/openssl.cnf etc/java* etc/R etc/perl etc/terminfo etc/magic
"""
_SITES = "lib*/python*/*-packages .venv/lib*/python*/*-packages venv/lib*/python*/*-packages"
_DEVICES = "null zero full random urandom nvidia* dri kfd dxg"


@dataclass(frozen=True)
class View:
    readable: list[Path]  # Real paths, none inside another.
    links: dict[Path, Path]  # The symbolic links that lead to them.
    hidden: list[Path]  # Real paths inside `readable`, none inside another.
    devices: list[Path]

    @classmethod
    def of_this_python(cls, settings: Settings) -> "View":
        prefixes = {Path(each) for each in ("/", "/usr", "/usr/local", sys.prefix, sys.base_prefix)}
        sites = {Path(each) for each in sys.path if Path(each).name in SITE_FOLDERS}
        wanted = {
            Path(sys.executable),
            *sites,
            *map(Path, settings.readable),
            *_matching(_IN_A_PREFIX, *prefixes),
            *_matching(_SYSTEM, Path("/")),
            *_library_folders([Path(each).resolve() for each in settings.private]),
        }
        view = cls._of(wanted, settings.hidden, sites | set(_matching(_SITES, *prefixes)))
        return replace(view, devices=list(_matching(_DEVICES, Path("/dev"))))

    def further(self, job: Job) -> "View":
        """What a command may read besides. Its hidden paths may also lie in this view."""
        reads = {Path(each) for each in job.reads}
        wanted = reads.union(*map(_base_python, reads))
        return self._of(wanted, job.hidden, set(_matching(_SITES, *reads)), beside=self)

    @classmethod
    def _of(
        cls, wanted: set[Path], hidden: list[str], sites: set[Path], beside: "View | None" = None
    ) -> "View":
        readable = outermost(wanted)
        shown, known = readable, []
        if beside:
            shown, known = readable + beside.readable, beside.hidden
        secrets = []
        for path in hidden:
            for secret in map(Path.resolve, _copies(Path(path), sites)):
                is_new = secret not in known or inside(secret, readable)
                if is_new and inside(secret, shown):
                    secrets.append(secret)
        links = {}
        for wanted_path in wanted:
            for link, text in _links(wanted_path):
                if not inside(link, shown):
                    links[link] = text
        return cls(readable, links, outermost(secrets), devices=[])


def inside(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.parts[: len(folder.parts)] == folder.parts for folder in folders)


def _base_python(environment: Path) -> Iterator[Path]:
    """A virtual environment is of no use without the installation that it was made from."""
    python = environment / "bin" / "python"
    if (environment / "pyvenv.cfg").exists() and python.exists():
        yield python
        yield from _matching(_IN_A_PREFIX, python.resolve().parents[1])


def _matching(patterns: str, *folders: Path) -> Iterator[Path]:
    for folder in folders:
        for pattern in patterns.split():
            yield from folder.glob(pattern)


def outermost(paths: Iterable[Path]) -> list[Path]:
    kept: list[Path] = []
    for path in sorted({path.resolve() for path in paths if os.access(path, os.F_OK)}):
        if not inside(path, kept[-1:]):
            kept.append(path)
    return kept


def _library_folders(private: list[Path]) -> Iterator[Path]:
    """Where shared libraries come from, as on a cluster with environment modules."""
    mapped = {line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
    loaded = {Path(name).parent for name in mapped if name.startswith("/") and ".so" in Path(name).suffixes}
    for folder in loaded | {Path(each) for each in os.environ["LD_LIBRARY_PATH"].split(os.pathsep)}:
        holds_private = any(inside(path, [folder.resolve()]) for path in private)
        if not holds_private and any(folder.glob("*.so*")):
            yield folder


def _copies(path: Path, sites: set[Path]) -> Iterator[Path]:
    yield path
    for parent in path.parents:
        if parent.name in SITE_FOLDERS:
            yield from (site / path.relative_to(parent) for site in sites)


def _links(path: Path) -> Iterator[tuple[Path, Path]]:
    """Each symbolic link that resolving `path` passes through, and its text."""
    for step in (path, *path.parents) if os.access(path, os.F_OK) else ():
        if step.is_symlink():
            link = step.parent.resolve() / step.name
            yield link, link.readlink()
            yield from _links(link.parent / link.readlink())
