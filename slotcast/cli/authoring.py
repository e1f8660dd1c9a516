"""`slotcast init`, `preview`, `schema` and `gallery`"""

from pathlib import Path
from typing import Literal

import click

from slotcast.cli.common import automations_in, context, print_json, print_lines
from slotcast.cli.files import write_files
from slotcast.schemas.json_schema import json_schema
from slotcast.support.errors import PermanentError


@click.command()
@click.argument("automation_id", metavar="[ID]", default="my-automation")
@click.option(
    "--kind",
    type=click.Choice(["slideshow", "text"], False),
    default="slideshow",
    show_default=True,
    help="What it posts.",
)
@click.option("--timezone", default="UTC", show_default=True, help="Such as Europe/Rome.")
@click.option("--account", "accounts", multiple=True, help="Such as tiktok:@acme. May be repeated.")
def init(automation_id: str, kind: Literal["slideshow", "text"], timezone: str, accounts: tuple[str, ...]) -> None:
    """Write ID.yaml: a commented automation that works as it stands, paused."""
    from slotcast.actions.starter import starter

    text, name = starter(kind, automation_id, timezone, accounts), f"{automation_id}.yaml"
    if Path(name).exists():
        raise PermanentError(f"{name} exists already. Choose another id, or remove the file.")
    write_files({name: text.encode()}, Path())
    click.echo(f"Wrote {name}. Edit it, try `slotcast preview {name}`, then `slotcast automation apply {name}`.")


@click.command()
@click.argument("file_or_id")
@click.option("--out", type=click.Path(path_type=Path), help="The contact sheet.  [default: ID-preview.jpg]")
@click.option("--account", default="", help="With per_account, whose post to show.  [default: the first]")
def preview(file_or_id: str, out: Path | None, account: str) -> None:
    """Show what an automation would post next, using up no script, hook or photo. A model call still costs."""
    from slotcast.actions import preview as action
    from slotcast.render.export import to_png

    found = automations_in(file_or_id)
    if len(found) > 1:
        raise PermanentError(f"{file_or_id} holds {len(found)} automations. Apply it, then preview one by its id.")
    made = action.preview(context(), found[0], account)
    click.echo("\n\n".join(filter(None, [made.content.title, *made.content.parts, made.content.caption])))
    if sheet := made.contact_sheet:
        path = out or Path(f"{found[0].id}-preview.jpg")
        path = path / f"{found[0].id}-preview.jpg" if path.is_dir() or not path.suffix else path
        write_files({path.name: to_png(sheet) if path.suffix.lower() == ".png" else sheet}, path.parent)
        click.echo(f"\nContact sheet: {path}")


@click.command()
def schema() -> None:
    """Print the JSON Schema (2020-12) of an automation, for editors and forms."""
    print_json(json_schema())


@click.command()
@click.argument("folder", type=click.Path(path_type=Path, file_okay=False, writable=True))
def gallery(folder: Path) -> None:
    """Draw every text style, grid, ratio and script into FOLDER."""
    from slotcast.render.gallery import write_gallery

    print_lines(map(str, write_gallery(folder)))
