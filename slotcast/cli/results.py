"""`slotcast results`"""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, get_args

import click

from slotcast.analytics import results as reports
from slotcast.analytics.shapes import ENOUGH, Compared, Group, Interval, Metric, Report
from slotcast.cli.common import IsoTime, brief, context, json_option, print_json, print_lines, print_table, when

BAR = 20
EIGHTHS = " ▏▎▍▌▋▊▉"


@click.command()
@click.option("--automation", metavar="ID", help="Only this automation's posts.")
@click.option("--account", metavar="NAME", help="Only this account's, such as tiktok:@acme.")
@click.option("--days", type=int, help=f"The length of the period.  [default: {reports.USUAL_DAYS}]")
@click.option("--from", "first", type=IsoTime(), metavar="DATE", help="The first day, in place of --days.")
@click.option("--to", "last", type=IsoTime(), metavar="DATE", help="The last day.  [default: today]")
@click.option("--metric", type=click.Choice(get_args(Metric)), help="[default: views, or else interactions]")
@click.option("--by", type=click.Choice(["day", "week"]), help="The trend's step.  [default: by the period's length]")
@click.option("--refresh", is_flag=True, help="Pull the figures first.")
@click.option("--csv", "as_csv", is_flag=True, help="Print every post as CSV.")
@json_option
def results(
    metric: Metric | None, by: Interval | None, refresh: bool, as_csv: bool, as_json: bool, **only: Any
) -> None:
    """Show how posts did: the trend, and the best hooks and posting times.

    A period is at most 3,660 days, and --refresh covers it from 30 to 370 days back. An account is given by its name,
    in any letter case, or by its id. A missing figure is `-` in the terminal, `null` in JSON and an empty cell in CSV,
    where text that a spreadsheet could run as a formula gets an apostrophe in front.

    Days and hours are in the automation's time zone. A one-off post keeps the zone that it was made for, and if that is
    UTC it takes the zone of an automation on its account. Times in different zones are ranked apart.

    Saves are given for Pinterest (the last 90 days) and Instagram, and as bookmarks for direct posts to X and Bluesky.
    PostFast gives Instagram's as a rounded share of reach, so the count can be slightly off. Watch time is how long a
    video was watched on average, and for several posts the median of those. Where the median that a lift divides by is
    0, the lift is the figure plus one. `verdict` puts a lift in words.

    A post that you made by hand is measured once its link is on the run, if PostFast lists the post under the id that
    the address shows. Short links show no id, and Instagram and Threads addresses show a code that may not be
    PostFast's id. Such posts are counted without figures.

    A failed pull keeps the stored figures and is named in the report. It is tried again after 30 minutes, or after six
    hours if it needs a person, as a bad key does.
    """
    if as_csv and as_json:
        raise click.UsageError("Give --csv or --json, not both.")
    ctx = context()
    which = reports.Filter(**only | {end: only[end] and only[end].date() for end in ("first", "last")})
    if refresh:
        click.echo(f"Posts with fresh figures: {reports.refresh(ctx, which):,}.", err=True)
    if as_csv:
        click.echo(reports.export(ctx, which), nl=False)
    elif as_json:
        print_json(reports.report(ctx, which, metric, by))
    else:
        _show(reports.report(ctx, which, metric, by))


def _show(report: Report) -> None:
    overall, metric = report.overall, report.metric
    pulled = f", as pulled {when(report.pulled_at)}" if report.pulled_at else ""
    click.secho(f"Results from {report.first} to {report.last}{pulled}", bold=True)
    figures = f" Median {_number(overall.median)}, total {_number(overall.total)}." if overall.measured else ""
    click.echo(f"Posts: {overall.posts:,}, of which {overall.measured:,} with {metric}.{figures}")
    if overall.saves is not None:
        click.echo(f"Saves: {overall.saves:,}.")
    if overall.watch_seconds is not None:
        click.echo(f"Median watch time: {_number(overall.watch_seconds)} s.")
    print_lines(report.notes)
    if overall.measured:
        zones = ", ".join(report.timezones)
        _medians(f"Median {metric} by {report.by} of posting", report.trend)
        _lifts("Best hooks", report.hooks)
        _standings(report)
        _lifts(f"Best times ({zones})", report.times)
        _lifts("By weekday", report.weekdays)
        _lifts("By hour", report.hours)
        _medians("By automation", report.automations)
        _medians("By account", report.accounts)
        _top_posts(report)
        click.echo(f"\nPosts are compared within their own account. thin: fewer than {ENOUGH} runs, so only a hint.")


def _medians(title: str, groups: Sequence[Group]) -> None:
    most = max(group.median or 0 for group in groups)
    rows = [
        [_text(each.label), _bar(each.median, most), _number(each.median), _number(each.total), _behind(each)]
        for each in groups
    ]
    _section(title, ["", "", "Median", "Total", "Posts"], rows)


def _lifts(title: str, groups: Sequence[Compared]) -> None:
    # One lucky post must not flatten the bars that can be trusted.
    most = max((group.lift for group in [each for each in groups if not each.thin] or groups), default=0)
    rows = [
        [
            _text(each.label),
            _bar(each.lift if each.compared else None, most),
            each.verdict,
            _number(each.median),
            _behind(each),
        ]
        for each in groups
    ]
    _section(title, ["", "", "Result", "Median", "Posts"], rows)


def _standings(report: Report) -> None:
    for automation_id, hooks in groupby(report.standings, lambda each: each.automation_id):
        rows = [
            [
                _text(each.hook),
                "model" if each.by_model else "you",
                each.standing.replace("_", " "),
                "-" if each.beats is None else f"{each.beats:.0%}",
                f"{each.runs:,}",
                each.sureness,
            ]
            for each in hooks
        ]
        _section(f"Standing of the hooks of {automation_id}", ["", "By", "Standing", "Beats", "Runs", "How sure"], rows)


def _top_posts(report: Report) -> None:
    headings = {"views": "Views", "interactions": "Interactions", "saves": "Saves", "watch_seconds": "Watched (s)"}
    given = [name for name in headings if any(getattr(post, name) is not None for post in report.top_posts)]
    rows = [
        [post.run_id[:8], _text(post.account), *(_number(getattr(post, name)) for name in given), _text(post.opening)]
        for post in report.top_posts
    ]
    _section("Top posts", ["Run", "Account", *(headings[name] for name in given), "Opening"], rows)


def _section(title: str, headers: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    click.secho(f"\n{title}", bold=True)
    print_table(headers, rows, "No settled figures yet.")


def _bar(value: float | None, most: float) -> str:
    if not (value and most):
        return ""
    if value > most:
        return "█" * BAR + "▶"
    whole, part = divmod(max(1, round(value / most * BAR * 8)), 8)
    return "█" * whole + EIGHTHS[part].strip()


def _behind(group: Group) -> str:
    count = f"{group.posts:,}" if group.measured == group.posts else f"{group.measured:,} of {group.posts:,}"
    return f"{count} (thin)" if group.thin and group.measured else count


def _number(figure: float | None) -> str:
    return "-" if figure is None else f"{figure:,.1f}".removesuffix(".0")


def _text(words: str) -> str:
    return brief(words, 44)
