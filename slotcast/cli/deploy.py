"""`slotcast deploy`"""

import getpass
import os
import sys
from pathlib import Path

import click
from dotenv import dotenv_values

from slotcast.cli.files import write_files
from slotcast.hosting.deploy import TARGETS, Site, configuration
from slotcast.support.functions import load_functions
from slotcast.support.settings import Settings, load_settings

ON_THIS_MACHINE = ("crontab", "systemd")


@click.command()
@click.argument("target", type=click.Choice(list(TARGETS), case_sensitive=False))
@click.option("--image", default="slotcast:latest", show_default=True, help="The container image, for Kubernetes.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Write the files to this folder.")
def deploy(target: str, image: str, out: Path | None) -> None:
    """Print what makes TARGET call the scheduler and the worker as functions.toml says.

    Run it in the folder that holds `.env`, as the user who will run Slotcast. The schedules may name only minutes and
    hours. Cron and systemd see none of your shell's variables, so an exported SLOTCAST_HOME or XDG_DATA_HOME is written
    into their files, and other settings that `.env` lacks or contradicts are named on stderr.

    For `crontab`, add the lines with `crontab -e`. They need GNU `timeout`, and their hours are the host's.

    For `systemd`, copy the units to /etc/systemd/system, and run `systemctl enable --now slotcast-scheduler.timer
    slotcast-worker.timer`.

    For `kubernetes` (1.27 or later), run `kubectl create secret generic slotcast --from-env-file .env`, and apply the
    file. Worker calls may overlap. The image runs as user 10001, and carries the functions.toml that it was built with.

    For `railway`, which needs Node 22, give `--out .` in your copy of the repository. Then run `npm install --prefix
    .railway railway@3`, `railway link` and `railway config apply`, which shows its plan and asks first. That makes the
    services slotcast-scheduler and slotcast-worker, and leaves others alone. Set their variables in Railway, and run
    `railway up --service NAME` for each. Railway allows one call in 5 minutes and may start it minutes late, so keep
    leads at 15 minutes or more.
    """
    home, lost = _from_the_shell() if target in ON_THIS_MACHINE else (None, [])
    site = Site(sys.executable, Path.cwd(), getpass.getuser(), image, home)
    files = configuration(target, load_functions(site.folder), site)
    if out:
        write_files({name: text.encode() for name, text in files.items()}, out)
        click.echo(f"Wrote {', '.join(files)} to {out}.")
    else:
        click.echo("\n".join(f"# {name}\n{text}" for name, text in files.items()), nl=False)
    if lost:
        names = ", ".join(lost)
        click.echo(f"Exported here, but missing or different in .env: {names}.", err=True)
        click.echo("The scheduled calls read only .env, so put these there first.", err=True)


def _from_the_shell() -> tuple[Path | None, list[str]]:
    """The data folder, if the shell has a say in it, and the names of the other settings that only the shell has."""
    home = load_settings().slotcast_home
    exported = {name.upper(): value for name, value in os.environ.items() if value}
    in_file = {name.upper(): value for name, value in dotenv_values(".env", encoding="utf-8-sig").items()}
    others = [name for name in map(str.upper, Settings.model_fields) if name in exported and name != "SLOTCAST_HOME"]
    lost = [name for name in others if exported[name] != in_file.get(name)]
    return home if exported.keys() & {"SLOTCAST_HOME", "XDG_DATA_HOME"} else None, lost
