"""The command line of `harness run`: one run, a sweep, or one of Hydra's ways to look at the settings."""

import argparse
import sys
from pathlib import Path

import hydra
from hydra._internal.utils import get_args_parser

from harness.app.config import CONF, hydra_app, with_task_files
from harness.app.grid import Grid
from harness.app.job import single_job


def run_command(argv: list[str]) -> None:
    argv = with_task_files(argv)
    given = get_args_parser().parse_intermixed_args(argv)
    if given.help or given.hydra_help or given.info or given.shell_completion:
        sys.argv[1:] = argv
        hydra.main(CONF, "config", version_base="1.3")(single_job)()
        return
    name = given.config_name or "config"
    with hydra_app(str(Path(CONF, given.config_path or "")), given.config_dir) as app:
        grid = Grid(app, name, given.overrides, given.multirun)
        if given.cfg:
            _show_settings(grid, given)
        elif grid.is_sweep or grid.config.study.dry_run:
            from harness.app.sweep import sweep

            sweep(grid)
        else:
            app.run(name, single_job, given.overrides)


def _show_settings(grid: Grid, given: argparse.Namespace) -> None:
    """With -m, a YAML document for each run of the first seed."""
    if not given.multirun:
        grid.app.show_cfg(grid.name, given.overrides, given.cfg, given.package, given.resolve)
        return
    for overrides in grid.first_seed():
        print(f"---\n# {' '.join(overrides)}")
        grid.app.show_cfg(grid.name, [*grid.for_hydra, *overrides], given.cfg, given.package, given.resolve)
