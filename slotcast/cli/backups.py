"""`slotcast backup`, `restore` and `hold`"""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import click

from slotcast.actions import backups
from slotcast.actions.backups import Review
from slotcast.cli.common import brief, context, json_option, print_json, print_table, when
from slotcast.content import lost_files
from slotcast.lifecycle.adoption import ADOPTED
from slotcast.store.backup.writing import Manifest
from slotcast.support import clock


@click.command()
@click.argument("file", required=False, type=click.Path(path_type=Path))
def backup(file: Path | None) -> None:
    """Save every owner's data and media to FILE, or to a dated file in that folder. Slotcast can keep running."""
    file = file or Path()
    if file.is_dir():
        file /= f"slotcast-{clock.now():%Y%m%d-%H%M%S}.zip"
    ctx = context()
    manifest = backups.back_up(ctx, file)
    click.echo(f"Saved {_size(manifest)} to {file}.")
    if manifest.tables["vault"]:
        click.echo("Stored keys are in it, encrypted. The keyring that opens them is not: keep a copy apart.")
    lost_files.require_none(ctx, "The backup is incomplete, so keep your older ones.")


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
def restore(file: Path) -> None:
    """Load a backup into an empty install, on SQLite or PostgreSQL. It stays on hold until `slotcast hold lift`."""
    ctx = context()
    manifest = backups.restore(ctx, file)
    click.echo(f"Restored {_size(manifest)} from {clock.show(manifest.created_at)}.")
    _print(backups.review(ctx))
    click.echo("\nOn hold. Stop the old install, pause what should not be live, then run `slotcast hold lift`.")


@click.group()
def hold() -> None:
    """A restored install posts and withdraws nothing until a person has confirmed what is live."""


@hold.command()
@json_option
def show(as_json: bool) -> None:
    """Adopt PostFast's posts since the backup, and show what is live and what fits no run."""
    reviews = backups.review(context())
    if as_json:
        print_json([asdict(review) for review in reviews])
    else:
        _print(reviews)


@hold.command()
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
def lift(yes: bool) -> None:
    """Confirm what is live, and let every owner post again."""
    ctx = context()
    _print(reviews := backups.review(ctx))
    backups.require_checked(reviews)
    if yes or click.confirm("\nIs the old install stopped, and should these automations post?", abort=True):
        backups.lift(ctx)
        click.echo("The hold is lifted.")


def _size(manifest: Manifest) -> str:
    counts = manifest.tables
    return f"{counts['automations']:,} automations, {counts['runs']:,} runs and {manifest.media_files:,} media files"


def _print(reviews: Sequence[Review]) -> None:
    for review in reviews:
        click.secho(f"\nOwner {review.owner}{' (paused)' * review.paused}", bold=True)
        if review.trouble:
            click.secho(f"PostFast could not be asked: {review.trouble}", fg="red")
        live = [(each["id"], each.get("posting_mode", "-"), when(each.get("next_slot"))) for each in review.live]
        print_table(["Live automation", "Mode", "Next slot"], live, "No automation is live.")
        sections = {
            "Adopted, so not sent again": (review.adopted, "automation_id", "reason"),
            "Deleted at PostFast since, so not sent again": (review.deleted, "automation_id", "reason"),
            "At PostFast but fitting no run, so left alone": (review.unmatched, "post_id", "text"),
        }
        for title, (posts, origin, detail) in sections.items():
            if posts:
                click.echo(f"\n{title}:")
                rows = [
                    (
                        when(p["scheduled_at"]),
                        p["account"],
                        p["status"],
                        p[origin],
                        brief(p[detail].replace(ADOPTED.text, "")),
                    )
                    for p in posts
                ]
                print_table(["Time", "Account", "Status", "From", ""], rows)
