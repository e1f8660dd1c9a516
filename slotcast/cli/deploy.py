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
    """Print what makes TARGET call the scheduler and the worker as functions.toml says."""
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
