"""`slotcast deploy`"""

import getpass
import sys
from pathlib import Path

import click

from slotcast.cli.files import write_files
from slotcast.deploy import TARGETS, Site, configuration
from slotcast.functions import load_functions


@click.command()
@click.argument("target", type=click.Choice(list(TARGETS), case_sensitive=False))
@click.option("--image", default="slotcast:latest", show_default=True, help="The container image, for Kubernetes.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Write the files to this folder.")
def deploy(target: str, image: str, out: Path | None) -> None:
    """Print what makes TARGET call the scheduler and the worker as functions.toml says."""
    site = Site(sys.executable, Path.cwd(), getpass.getuser(), image)
    files = configuration(target, load_functions(site.folder), site)
    if out:
        write_files({name: text.encode() for name, text in files.items()}, out)
        click.echo(f"Wrote {', '.join(files)} to {out}.")
    else:
        click.echo("\n".join(f"# {name}\n{text}" for name, text in files.items()), nl=False)
