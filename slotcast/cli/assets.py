"""`slotcast asset`"""

from pathlib import Path

import click

from slotcast.actions import assets
from slotcast.cli.common import context, json_option, print_list

SETTINGS = {"font": "look.font", "logo": "look.logo", "audio": "video.audio"}


@click.group()
def asset() -> None:
    """Manage fonts, logos and audio."""


@asset.command()
@click.argument("name")
@click.argument("file", type=click.Path(path_type=Path))
def add(name: str, file: Path) -> None:
    """Store a font, a logo or a sound file under a name, or replace the one of that name."""
    added = assets.add_asset(context(), name, file)
    click.echo(f"Stored the {added.kind} '{added.name}'. Name it in an automation's {SETTINGS[added.kind]}.")


@asset.command("list")
@json_option
def list_assets(as_json: bool) -> None:
    """List the assets."""
    found, empty = assets.list_assets(context()), "No assets yet. Run `slotcast asset add NAME FILE`."
    headers = ["Name", "Kind", "Size"]
    print_list(found, as_json, headers, lambda each: (each.name, each.kind, f"{each.size / 1000:,.0f} kB"), empty)


@asset.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove an asset that no automation names."""
    assets.remove_asset(context(), name)
    click.echo(f"Removed '{name}'.")
