"""Finding the commands and routes that the script does not time."""

from collections.abc import Iterator, Sequence

import click
from fastapi.routing import iter_route_contexts

from benchmarks.harness import install
from benchmarks.wide.features import OTHERS
from benchmarks.wide.steps import Command, Request, Step
from slotcast.cli import cli
from slotcast.web.app import create_app

EXEMPT = {
    "GET /cron/scheduler": "the same handler as POST",
    "GET /cron/worker": "the same handler as POST",
    "HEAD /healthz": "the same handler as GET",
    "HEAD /api/openapi.json": "the same handler as GET",
    **{f"{method} /shared/{{name}}": "serves one file, as /media does" for method in ("GET", "HEAD")},
    "POST /api/runs/{run_id}/redraw": "only restarts a job, as a retry does",
    **{f"POST /api/{platform}/answers": "the same handler as LinkedIn's" for platform in OTHERS},
    **{f"slotcast {platform} answer": "the same command as LinkedIn's" for platform in OTHERS},
}


def untimed(script: Sequence[Step]) -> list[str]:
    return sorted({*_untimed_commands(script), *_untimed_routes(script)} - EXEMPT.keys())


def _commands(command: click.Command, name: str) -> Iterator[str]:
    if not isinstance(command, click.Group):
        yield name
        return
    context = click.Context(command)
    for word in command.list_commands(context):
        yield from _commands(command.get_command(context, word), f"{name} {word}")


def _untimed_commands(script: Sequence[Step]) -> list[str]:
    lines = [f"slotcast {step.line} " for step in script if isinstance(step, Command)]
    return [name for name in _commands(cli, "slotcast") if not any(line.startswith(f"{name} ") for line in lines)]


def _untimed_routes(script: Sequence[Step]) -> set[str]:
    with install(None) as ctx:
        routes = list(iter_route_contexts(create_app(ctx).routes))
    patterns = {(method, route.path): route.path_regex for route in routes for method in route.methods or ["GET"]}
    timed = set()
    for step in script:
        if isinstance(step, Request):
            method, path = step.line.partition("?")[0].split()
            # As in the app, the first route that matches answers.
            timed.add(next((key for key in patterns if key[0] == method and patterns[key].match(path)), None))
    return {" ".join(key) for key in patterns.keys() - timed}
