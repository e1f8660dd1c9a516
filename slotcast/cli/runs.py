"""`slotcast runs` and `slotcast generate`"""

from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from slotcast.cli.common import (
    IsoTime,
    brief,
    context,
    json_option,
    limit_option,
    print_json,
    print_lines,
    print_list,
    when,
)
from slotcast.cli.files import require_writable, write_files
from slotcast.context import Context
from slotcast.store.states import RunStatus
from slotcast.support.advice import Note
from slotcast.support.errors import PermanentError
from slotcast.views import listings, zones
from slotcast.views.listings import RunSummary

if TYPE_CHECKING:
    from slotcast.actions.outputs import RunDetail

id_argument = click.argument("ref", metavar="ID")
out_option = click.option("--out", type=click.Path(path_type=Path), help="Save its files in this folder or .zip file.")
version_option = click.option("--version", help="Refuse unless the run is still the version that you saw.")
png_option = click.option("--png", is_flag=True, help="With --out, save slides as PNG.")


@click.group()
def runs() -> None:
    """List, show, edit, approve, reject, move, skip and reopen runs. The first few characters of an id are enough."""


@runs.command("list")
@click.option("--automation", metavar="ID", help="Only this automation's runs.")
@click.option(
    "--status", type=click.Choice([status.value for status in RunStatus], case_sensitive=False), help="Only these."
)
@limit_option
@json_option
def list_runs(automation: str | None, status: str | None, limit: int | None, as_json: bool) -> None:
    """List runs, the latest first."""
    found = listings.list_runs(ctx := context(), automation, status, limit)
    row = partial(_row, zones.Zones() if as_json else zones.load(ctx, (run.automation_id or run.id for run in found)))
    headers = ["ID", "Automation", "Time", "Status", "Detail"]
    print_list(found, as_json, headers, row, "No runs. Each slot gets one as it nears.", limit)


@runs.command()
@id_argument
@out_option
@png_option
@json_option
def show(ref: str, out: Path | None, png: bool, as_json: bool) -> None:
    """Show a run's text, files, posts, cost, earlier versions and timeline."""
    _show(context(), ref, out, png, as_json)


@runs.command()
@click.argument("refs", metavar="ID...", nargs=-1, required=True)
@version_option
def approve(refs: tuple[str, ...], version: str | None) -> None:
    """Post each run at its slot or, if that has passed, as soon as it can go. One that is refused holds up no other.

    This also posts a run that was missed.
    """
    from slotcast.actions import decisions, review

    if len(refs) == 1:
        print_lines(decisions.approve(context(), refs[0], version).notes)
        return
    if version:
        raise click.UsageError("--version is one run's. Leave it out, or approve that run by itself.")
    outcomes = review.approve_many(context(), dict.fromkeys(refs))
    print_lines(Note(each.id if each.ok else f"{each.id} (refused)", each.message, sep=": ") for each in outcomes)
    if refused := [each.id for each in outcomes if not each.ok]:
        raise click.ClickException(f"Refused {len(refused)} of {len(outcomes)}: {', '.join(refused)}.")


@runs.command("send-back")
@id_argument
@click.option("--comment", required=True, help="What the writer should change.")
@version_option
def send_back(ref: str, comment: str, version: str | None) -> None:
    """Ask for changes to a run. It is withdrawn if it was scheduled, and its next edit returns it to review."""
    from slotcast.actions import decisions

    print_lines(decisions.send_back(context(), ref, comment, version).notes)


@runs.command()
@id_argument
def unapprove(ref: str) -> None:
    """Withdraw a run that is approved or scheduled, and send it back to review."""
    from slotcast.actions import decisions

    print_lines(decisions.unapprove(context(), ref).notes)


@runs.command()
@id_argument
def retry(ref: str) -> None:
    """Try a failed run again. A post that PostFast failed may be out all the same, so look at the account first.

    Only the accounts that lack the post get it. For a thread that was stopped, this sends the rest.
    """
    from slotcast.actions import decisions

    print_lines(decisions.retry_run(context(), ref).notes)


@runs.command()
@id_argument
def reject(ref: str) -> None:
    """Turn a run down. Its script or hook is not offered again."""
    from slotcast.actions import decisions

    print_lines(decisions.reject(context(), ref).notes)


@runs.command()
@id_argument
@click.option("--at", type=IsoTime(), help="With an automation's id, the slot to skip.  [default: its next]")
@click.option("--account", default="", help="With an automation's id and per_account, skip only this account's post.")
def skip(ref: str, at: datetime | None, account: str) -> None:
    """Skip a run, or an automation's slot that has none yet. Its script or hook goes to a later slot.

    This also dismisses a failure.
    """
    from slotcast.actions import decisions

    print_lines(decisions.skip(context(), ref, at, account).notes)


@runs.command()
@id_argument
@click.option("--at", type=IsoTime(), help="With an automation's id, the slot.  [default: the next that is skipped]")
def reopen(ref: str, at: datetime | None) -> None:
    """Take back a skip, a rejection or "mark as published". A run whose time has passed waits for your approval."""
    from slotcast.actions import reopening

    print_lines(reopening.reopen(context(), ref, at).notes)


@runs.command()
@id_argument
@click.option("--to", required=True, metavar="TIME", help="With no zone, it is in the automation's or the post's own.")
@click.option("--at", type=IsoTime(), help="With an automation's id, the slot to move.  [default: its next]")
@click.option("--account", default="", help="With an automation's id and per_account, move only this account's post.")
def move(ref: str, to: str, at: datetime | None, account: str) -> None:
    """Give one run, or an automation's slot that has none yet, another time. The slot gives no other post.

    An automation's post moves alone, to at most a year from now. It counts against the daily limit of its new day,
    keeps its time if you edit the schedule, and still waits for any approval that it needs. A post that failed or was
    missed is retried or approved instead. A queued post that you move leaves its queue.
    """
    from slotcast.actions import moving

    print_lines(moving.move_written(context(), ref, to, at, account).notes)


@runs.command()
@id_argument
@click.option("--caption", help="A slideshow's caption.")
@click.option("--title", help="An empty one removes it.")
@click.option("--post", "posts", multiple=True, help="The text of a text post. Repeat it for a thread.")
@click.option(
    "--post-for",
    "worded",
    type=(str, str),
    multiple=True,
    metavar="PLATFORM TEXT",
    help="One platform's own text. Repeat it for a thread. An empty one takes it back.",
)
@click.option("--slide", "slides", type=(int, str), multiple=True, metavar="N TEXT", help="Slide N's text, from 1.")
@click.option(
    "--image", "photos", type=(int, str), multiple=True, metavar="N IMAGE", help="Slide N's photo, by its image id."
)
@click.option(
    "--look",
    "settings",
    type=(int, str),
    multiple=True,
    metavar="N KEY=VALUE",
    help="Slide N's image, layout, position, style, size or alt. An empty value takes it back.",
)
@version_option
def edit(
    ref: str,
    caption: str | None,
    title: str | None,
    posts: tuple[str, ...],
    worded: tuple[tuple[str, str], ...],
    slides: tuple[tuple[int, str], ...],
    photos: tuple[tuple[int, str], ...],
    settings: tuple[tuple[int, str], ...],
    version: str | None,
) -> None:
    """Change the words or photos of a run that is not out yet, and draw it again.

    A scheduled post stays scheduled, with the new words.
    """
    from slotcast.actions import review

    texts, images = {n - 1: text for n, text in slides}, {(n - 1, 0): image for n, image in photos}
    looks: dict[int, dict[str, str]] = {}
    for number, setting in settings:
        key, equals, value = setting.partition("=")
        if not equals:
            raise click.BadParameter("write KEY=VALUE, such as layout=fit", param_hint="--look")
        looks.setdefault(number - 1, {})[key] = value
    own = {platform: [text for name, text in worded if name == platform] for platform, _ in worded}
    wanted = review.RunEdit(caption, title, posts or None, texts, images, looks, posts_for=own)
    print_lines(review.edit(context(), ref, wanted, version).notes)


@runs.command()
@id_argument
@version_option
def regenerate(ref: str, version: str | None) -> None:
    """Have the worker make a waiting or failed run afresh, from another script or hook if there is one."""
    from slotcast.actions import review

    print_lines(review.regenerate(context(), ref, version).notes)


@runs.command()
@id_argument
@click.argument("to", metavar="[EARLIER]", required=False)
@version_option
def revert(ref: str, to: str | None, version: str | None) -> None:
    """Go back to an earlier version of a run, by default the last. `runs show` lists them."""
    from slotcast.actions import review

    print_lines(review.revert(context(), ref, to, version).notes)


@runs.command("mark-published")
@id_argument
@click.option("--url", help="The address of the real post. Only the accounts on its platform are marked.")
def mark_published(ref: str, url: str | None) -> None:
    """Record that you posted a run yourself. Slotcast then never sends it."""
    from slotcast.actions import links

    print_lines(links.mark_published(context(), ref, url).notes)


@click.command()
@click.argument("automation_id", metavar="ID")
@click.option("--account", default="", help="With per_account, make only this account's draft.")
@out_option
@png_option
@json_option
def generate(automation_id: str, account: str, out: Path | None, png: bool, as_json: bool) -> None:
    """Generate a post now, as a draft with no date. Nothing is posted or used up unless you approve it.

    With per_account, each account gets a draft of its own, and a folder of its own under --out. The JSON is the first
    draft, with the rest under other_drafts.
    """
    from slotcast.actions import outputs

    ctx = context()
    if out:
        require_writable(out)
    made = outputs.generate_now(ctx, automation_id, account)
    ids = outputs.drafts_with(ctx, made.id)
    folders = {id_: out / id_ if out and len(ids) > 1 else out for id_ in ids}
    if as_json:
        first, *others = (_as_json(*_with_files(ctx, id_, folders[id_], png)) for id_ in ids)
        print_json(first | {"other_drafts": others})
    else:
        for id_ in ids:
            _show(ctx, id_, folders[id_], png, False)
            click.echo(nl=id_ != ids[-1])
    if made.notes:
        raise PermanentError("\n".join(made.notes))


def _with_files(ctx: Context, ref: str, out: Path | None, png: bool) -> tuple["RunDetail", list[str]]:
    from slotcast.actions import outputs

    run = outputs.show(ctx, ref)
    if out:
        return run, [str(path) for path in write_files(outputs.export(ctx, run.id, png), out)]
    return run, [ctx.media.locate(key) for key in outputs.media_files(run).values()]


def _as_json(run: "RunDetail", files: list[str]) -> dict[str, Any]:
    return run.model_dump(mode="json") | {"files": files}  # the API gives away no paths


def _show(ctx: Context, ref: str, out: Path | None, png: bool, as_json: bool) -> None:
    from slotcast.diagnosis import why

    run, files = _with_files(ctx, ref, out, png)
    if as_json:
        print_json(_as_json(run, files))
    else:
        click.secho(f"Run {run.id}", bold=True)
        print_lines([why.why(ctx, run.id)])
        _print_sections(run, files)


def _print_sections(run: "RunDetail", files: list[str]) -> None:
    spend = run.spend
    sections: dict[str, list[Any]] = {
        **{f"What went out on {pub.account}": [pub.sent_text] for pub in run.publications},
        "Title": [run.title],
        "Slides": [f"{number}. {text}" for number, text in enumerate(run.slides, 1)],
        "Caption": [run.caption],
        **{f"Post {number} of {len(run.posts)}": [post] for number, post in enumerate(run.posts, 1)},
        **{f"For {platform}": list(own) for platform, own in run.posts_for.items()},
        "First comment": [run.first_comment],
        "Earlier versions": [f"{each.version}  {brief(' / '.join(each.slides or each.posts))}" for each in run.earlier],
        "Files": files,
        "Links": [*filter(None, (pub.url for pub in run.publications)), *(link.url for link in run.links)],
        "Model": [spend.calls and f"${spend.cost:.4f}, {spend.prompt_tokens + spend.completion_tokens:,} tokens"],
        "Timeline": [
            f"{when(event.at)}  {event.text}" + (f"  [{event.actor}]" if event.actor else "") for event in run.events
        ],
    }
    for heading, lines in sections.items():
        if any(lines):
            print_lines([click.style(f"\n{heading}", bold=True), *lines])


def _row(zone_of: zones.Zones, run: RunSummary) -> list[str]:
    at = when(run.scheduled_for, zone_of.get(run.automation_id or run.id, run.account))
    return [run.id, run.automation_id or "one-off", at, run.status, _detail(run)]


def _detail(run: RunSummary) -> str:
    if listings.lingers(run.publications):
        return listings.LINGERS
    if run.status == "posted":
        return brief(", ".join(f"{pub.account} {pub.status}" for pub in run.publications))
    return brief(" ".join(filter(None, [run.account, run.reason])))
