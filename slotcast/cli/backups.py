"""`slotcast backup`, `restore` and `hold`"""

from collections.abc import Sequence
from pathlib import Path

import click

from slotcast.actions import backups
from slotcast.actions.backups import Matched, Review, Unmatched
from slotcast.cli.common import brief, context, json_option, print_json, print_table, when
from slotcast.content import lost_files
from slotcast.lifecycle.adoption import ADOPTED
from slotcast.store.backup.writing import Manifest
from slotcast.support import clock
from slotcast.support.counting import counted

MOST_LIVE = 1000  # of one owner in a report; more would scroll the rest of it out of a terminal


@click.command()
@click.argument("file", required=False, type=click.Path(path_type=Path))
def backup(file: Path | None) -> None:
    """Save every owner's data and media to FILE, or to a dated file in that folder. Slotcast can keep running.

    If media files are missing, it saves everything else, names them and exits with 1.
    """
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
    """Load a backup into an empty install, on SQLite or PostgreSQL. It stays on hold until `slotcast hold lift`.

    The media store may be new or the old one. A damaged archive or a database in use is refused, and nothing is left
    behind. So are rows over 64 MB, files over 500 MB, and archives that unpack to more than 200 times their size. An
    earlier revision is migrated in a temporary folder.
    """
    ctx = context()
    manifest = backups.restore(ctx, file)
    click.echo(f"Restored {_size(manifest)} from {clock.show(manifest.created_at)}.")
    _print(backups.review(ctx, MOST_LIVE))
    click.echo("\nOn hold. Stop the old install, pause what should not be live, then run `slotcast hold lift`.")


@click.group()
def hold() -> None:
    """A restored install posts and withdraws nothing until a person has confirmed what is live.

    On hold, it plans nothing, runs no job and sends no alert. Changes that you make take effect afterwards.

    Meanwhile it adopts the posts that PostFast has got since the backup. Each is matched to a run or slot by account,
    then by time and text, and its script or hook is marked as used. Where a translation or a shared caption hides which
    one that was, the next in order is taken. A feed article that the post links to is marked too, even if the post fits
    no run. Where episodes share that link, all that are dated before the post count as posted.

    A post that fits nothing is reported and left alone. One that was deleted at PostFast is not sent again, provided
    that the backup knew of it.
    """


@hold.command()
@json_option
def show(as_json: bool) -> None:
    """Adopt PostFast's posts since the backup, and show what is live and what fits no run."""
    reviews = backups.review(context(), None if as_json else MOST_LIVE)
    if as_json:
        print_json(reviews)
    else:
        _print(reviews)


@hold.command()
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
def lift(yes: bool) -> None:
    """Confirm what is live, and let every owner post again.

    The hold cannot be lifted while PostFast cannot be asked about an owner, unless that owner is paused with
    `pause-all`. Their `resume-all` then adopts first, and refuses while PostFast still cannot be asked.
    """
    ctx = context()
    _print(reviews := backups.review(ctx, MOST_LIVE))
    backups.require_checked(reviews)
    if yes or click.confirm("\nIs the old install stopped, and should these automations post?", abort=True):
        backups.lift(ctx)
        click.echo("The hold is lifted.")


def _size(manifest: Manifest) -> str:
    counts = manifest.tables
    rows = f"{counted(counts['automations'], 'automation')}, {counted(counts['runs'], 'run')}"
    return f"{rows} and {counted(manifest.media_files, 'media file')}"


def _print(reviews: Sequence[Review]) -> None:
    for review in reviews:
        click.secho(f"\nOwner {review.owner}{' (paused)' * review.paused}", bold=True)
        if review.trouble:
            click.secho(f"PostFast could not be asked: {review.trouble}", fg="red")
        live = [(each.id, each.posting_mode or "-", when(each.next_slot)) for each in review.live]
        print_table(["Live automation", "Mode", "Next slot"], live, "No automation is live.")
        if review.more_live > 0:
            click.echo(f"And {review.more_live:,} more, which `slotcast hold show --json` lists.")
        _print_posts("Adopted, so not sent again", review.adopted)
        _print_posts("Deleted at PostFast since, so not sent again", review.deleted)
        _print_posts("At PostFast but fitting no run, so left alone", review.unmatched)


def _print_posts(title: str, posts: Sequence[Matched | Unmatched]) -> None:
    if posts:
        click.echo(f"\n{title}:")
        print_table(["Time", "Account", "Status", "From", ""], map(_row, posts))


def _row(post: Matched | Unmatched) -> list[object]:
    origin, detail = (post.automation_id, post.reason) if isinstance(post, Matched) else (post.post_id, post.text)
    return [when(post.scheduled_at), post.account, post.status, origin, brief(detail.replace(ADOPTED.text, ""))]
