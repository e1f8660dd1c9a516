"""Writes the pages beside it from the code: `make reference`, or `python -m docs.reference.generate`."""

import ast
import inspect
import json
import math
import re
import sys
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from typing import Any
from unittest.mock import Mock

import click
from fastapi.routing import iter_route_contexts

from slotcast.checks import x_allowances
from slotcast.cli import OWNER_OPTION, cli
from slotcast.mcp.server import TOOLS
from slotcast.providers.networks import NETWORKS
from slotcast.providers.networks.declaration import Network
from slotcast.providers.networks.seam import MEGABYTE
from slotcast.schemas import platforms
from slotcast.schemas.json_schema import json_schema
from slotcast.support import functions, settings
from slotcast.web.app import PAGES, create_app
from tests.roles.test_every_way_in import ROUTES

FOLDER = Path(__file__).parent
UNDESCRIBED = "**No description.**"
Schema = dict[str, Any]


def described(text: str | None) -> str:
    return " ".join((text or UNDESCRIBED).split())


def names(words: Iterable[object]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = (" | ".join(str(cell).replace("|", r"\|") for cell in row) for row in (head, ["---"] * len(head), *rows))
    return "\n".join(f"| {line} |" for line in lines)


def commands() -> Iterator[str]:
    yield "# Commands"
    yield "A refused command exits with 1 and changes nothing. Every command takes `--help` and this option:"
    yield table(["Option", "Meaning"], [("`--owner ID`", described(OWNER_OPTION.help))])
    root = click.Context(cli, info_name="slotcast")
    for name in cli.list_commands(root):
        yield from _command(root, cli, name, "##")


def _command(parent: click.Context, group: click.Group, name: str, level: str) -> Iterator[str]:
    command = group.get_command(parent, name)
    assert command
    ctx = click.Context(command, parent, name)
    yield f"{level} {ctx.command_path.removeprefix('slotcast ')}"
    yield f"`{' '.join([ctx.command_path, *command.collect_usage_pieces(ctx)])}`"
    for paragraph in inspect.cleandoc(command.help or UNDESCRIBED).split("\n\n"):
        yield f"```{paragraph[1:]}\n```" if paragraph.startswith("\b") else described(paragraph)
    options = [each for each in command.params if isinstance(each, click.Option) and each is not OWNER_OPTION]
    records = [(each.help, record) for each in options if (record := each.get_help_record(ctx))]
    if records:
        yield table(["Option", "Meaning"], [(f"`{flag}`", described(own and text)) for own, (flag, text) in records])
    if isinstance(command, click.Group):
        for subcommand in command.list_commands(ctx):
            yield from _command(ctx, command, subcommand, "###")


def automation() -> Iterator[str]:
    yield "# Automation keys"
    yield "[Automations](../automations.md) explains the file. `slotcast schema` prints these keys as a JSON Schema."
    schema = json_schema()
    yield from _keys(schema, "", schema["$defs"], {})
    yield from _platform_limits()


def _keys(model: Schema, path: str, models: Schema, places: dict[str, str]) -> Iterator[str]:
    """`places` has the path at which each model was first met, so that none is listed twice."""
    rows, new = [], []
    for key, field in model["properties"].items():
        takes, meaning = list(dict.fromkeys(_bounds(field))), field.get("description")
        for name in re.findall(r'#/\$defs/(\w+)"', json.dumps(field))[:1]:
            meaning = meaning or models[name]["description"]
            if name not in places and models[name]["properties"]:
                places[name] = f"{path}.{key}".lstrip(".")
                new.append(name)
            takes.append(f"[keys](#{places[name].replace('.', '')})" if name in places else "`{}`")
        if examples := field.get("examples"):
            takes.append(f"such as {names(map(_written, examples[:3]))}")
        default = "required" if key in model.get("required", ()) else _default(field)
        rows.append((f"`{key}`", default, "; ".join(takes), described(meaning)))
    yield f"## {path or 'Top level'}"
    yield described(model.get("description"))
    yield table(["Key", "Default", "Takes", "Meaning"], rows)
    for name in new:
        yield from _keys(models[name], places[name], models, places)


def _written(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _default(field: Schema) -> str:
    value = field.get("default")
    if isinstance(value, dict):
        return f"`{value['min']}-{value['max']}`" if value.keys() == {"min", "max"} else ""
    return "" if value in (None, "", []) else f"`{_written(value)}`"


def _bounds(field: Schema) -> Iterator[str]:
    if "enum" in field:
        yield names(choice for choice in field["enum"] if choice is not None)
    if "maximum" in field:
        yield f"{field.get('minimum', field.get('exclusiveMinimum', 0)):,g} to {field['maximum']:,g}"
    for key, unit in (("maxItems", "items"), ("maxProperties", "entries"), ("maxLength", "characters")):
        if key in field:
            yield f"up to {field[key]:,} {unit}"
    for inner in field.get("anyOf", ()):
        yield from _bounds(inner)
    if "items" in field:
        yield from (f"each {bound}" for bound in _bounds(field["items"]) if not bound.startswith("each"))


def _platform_limits() -> Iterator[str]:
    yield "## Platform limits"
    yield described(inspect.getdoc(platforms.Limits))
    rows = [
        (
            f"`{platform}`",
            f"{int(limits.needs_media)} to {limits.images}" if limits.images else "none",
            f"{limits.text:,} {limits.unit}",
            f"{limits.first_comment:,}" if limits.first_comment else "none",
            _clip(limits) if limits.video else "none",
            limits.daily_posts,
            "; ".join(_other_limits(limits)),
        )
        for platform, limits in platforms.LIMITS.items()
    ]
    yield table(["Platform", "Images", "Text", "First comment", "Video", "Posts per UTC day", "Also"], rows)
    yield described(x_allowances.__doc__)
    allowances = [("Posts a day", *x_allowances.POSTS_A_DAY), ("Links a calendar month", *x_allowances.LINKS_A_MONTH)]
    yield table(["On X, over all accounts", *x_allowances.PLANS], allowances)


def _clip(limits: platforms.Limits) -> str:
    least, most, megabytes, stretch = limits.clip
    length = f"{least:g} to {most:g} s, " if math.isfinite(most) else ""
    return f"{length}{megabytes} MB" + (f", shaped 1:{stretch:g} to {stretch:g}:1" if math.isfinite(stretch) else "")


def _other_limits(limits: platforms.Limits) -> Iterator[str]:
    wordings = {
        "text_bytes": "text of {:,} UTF-8 bytes",
        "media_text": "text of {:,} with media",
        "video_text": "text of {:,} with a video",
        "title": "title of {}",
        "hashtags": "{} hashtags",
        "links": "{} links",
    }
    yield from (words.format(most) for name, words in wordings.items() if (most := getattr(limits, name)))
    if limits.forbidden and limits.forbidden.isprintable():
        yield f"none of {names(limits.forbidden)}"
    if limits.image_ratios != platforms.Limits._field_defaults["image_ratios"]:
        yield f"slides become the nearest of {', '.join(limits.image_ratios)}"


def routes() -> Iterator[str]:
    yield "# Routes and tools"
    yield (
        "[The HTTP API](../api.md) explains access, answers and retries, and `/api/openapi.json` describes every "
        "field. The role is the least that may call a route, and a test holds each route to it. A route without one "
        "has a credential of its own, or needs none. A route takes `?parameters`, `Headers:` and its body's fields."
    )
    app = create_app(Mock(settings=settings.Settings()))
    spec, roles = app.openapi(), {route: role for role, own in ROUTES.items() for route in own}
    screens = {page.__name__ for page in PAGES}
    sections: dict[str, list[tuple[object, ...]]] = {}
    for route in iter_route_contexts(app.routes):
        module = getattr(route.endpoint, "__module__", "")
        if not route.methods or not module.startswith("slotcast") or module in screens:
            continue
        path, methods = route.path.replace(":path", ""), sorted(route.methods)
        operation = spec["paths"].get(path, {}).get(methods[0].lower(), {})
        row = (
            f"`{', '.join(methods)} {path}`",
            roles.get(f"{methods[0]} {path}", ""),
            names(_inputs(operation, spec["components"]["schemas"])),
            described(route.endpoint.__doc__),
        )
        tag = operation.get("tags", ["signing in and hosting"])[0]
        sections.setdefault("networks" if tag in NETWORKS else tag, []).append(row)
    for tag, rows in sections.items():
        yield f"## {tag.capitalize()}"
        yield table(["Route", "Role", "Takes", "Does"], rows)
    yield "## MCP tools"
    tools = [
        (f"`{name}`", tool.role, names(tool.arguments.model_fields), described(tool.run.__doc__))
        for name, tool in TOOLS.items()
    ]
    yield table(["Tool", "Role", "Takes", "Does"], tools)


def _inputs(operation: Schema, models: Schema) -> Iterator[str]:
    for each in operation.get("parameters", ()):
        if each["in"] != "path":
            yield f"{each['name'].title()}:" if each["in"] == "header" else f"?{each['name']}"
    for model in re.findall(r'#/components/schemas/([\w-]+)"', json.dumps(operation.get("requestBody"))):
        yield from ["AUTOMATION"] if model.startswith("Automation") else models[model].get("properties", ())


def variables() -> Iterator[str]:
    yield "# Settings"
    yield "[Configuration](../configuration.md) says where these are read from, and how stored keys are kept."
    meanings = _field_docstrings(settings.Settings)
    meanings = {name.upper(): described(meanings.get(name)) for name in settings.Settings.model_fields}
    own_keys = [(f"`{name}`", meanings.pop(name)) for name in settings.OWNER_KEYS]
    install = [(f"`{name}`", meaning) for name, meaning in meanings.items()]
    for network in NETWORKS.values():
        install.append((f"`{network.url_variable}`", f"Replaces {network.name}'s address for every owner."))
        install += [
            (f"`{name}`", f"{described(own.meaning)} The default is `{own.default}`.")
            for name, own in network.settings.items()
        ]
        if app := network.oauth:
            meaning = f"Your {network.name} app's, for signing in from the dashboard."
            own_keys.append((names([app.id_variable, app.secret_variable]), meaning))
    yield "## The install"
    yield table(["Variable", "Meaning"], install)
    yield "## Each owner's keys"
    yield table(["Variable", "Meaning"], own_keys)
    yield "## functions.toml"
    source = files("slotcast.support").joinpath(functions.FILE).read_text()
    for name, kind in functions.KINDS.items():
        meanings, defaults = _field_docstrings(*kind.__mro__[:-1]), tomllib.loads(source)["functions"][name]
        yield f"`[functions.{name}]`"
        rows = [(f"`{key}`", f"`{value}`", described(meanings.get(key))) for key, value in defaults.items()]
        yield table(["Key", "Default", "Meaning"], rows)


def _field_docstrings(*classes: type) -> dict[str, str]:
    """Read from the source here, since having pydantic do it would slow every cron call."""
    found = {}
    for each in classes:
        for field, text in pairwise(ast.parse(inspect.getsource(each)).body[0].body):
            if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr):
                found[ast.unparse(field.target)] = ast.literal_eval(text.value)
    return found


def networks() -> Iterator[str]:
    yield "# Networks"
    yield "[Networks without PostFast](../networks.md) explains how these accounts are connected and posted to."
    for network in NETWORKS.values():
        yield f"## {network.name}"
        yield "\n".join(f"{number}. {step}" for number, step in enumerate(network.steps, 1))
        yield f"Then run [`slotcast {network.platform} connect`](commands.md#{network.platform}-connect)."
        yield from network.about
        yield table(["Limit", "At most"], [row for row in _network_limits(network) if row[1]])
        if prices := network.prices:
            bills = [
                ("Each part", prices.post),
                ("Each part with a link, even a bare domain", prices.post_with_link),
                ("Each alt text", prices.alt),
                ("Connecting or checking the account", prices.profile),
                ("Each post that is read, for a look-up or for figures", prices.read),
            ]
            yield table([f"{network.name} bills", "Dollars"], bills)


def _network_limits(network: Network) -> Iterator[tuple[str, object]]:
    limits = network.limits

    def of_kinds(size: int, types: Sequence[str]) -> str:
        megabytes = f"{size // MEGABYTE:,} MB" if size % MEGABYTE == 0 else f"{size // 2**20:,} MiB"
        return f"{megabytes}, as {', '.join(each.partition('/')[2].upper() for each in types)}"

    yield "Text", f"{limits.text:,} {network.unit}"
    yield "Text in UTF-8 bytes", limits.text_bytes
    yield "What any link counts as", limits.link_length
    for name in ("links", "hashtags", "mentions", "cashtags", "first_comment", "pictures"):
        yield name.replace("_", " ").capitalize(), getattr(limits, name)
    yield "A picture", of_kinds(limits.picture_bytes, limits.picture_types)
    yield "A picture's width over its height", limits.picture_ratios and "{:g} to {:g}".format(*limits.picture_ratios)
    yield "Alt text", limits.alt
    yield "Pages of a PDF carousel", limits.document_pages
    yield "A video", of_kinds(limits.video_bytes, limits.video_types)
    yield "A video's seconds", limits.video_seconds and "{:g} to {:g}".format(*limits.video_seconds)
    yield "Posts in a thread", not limits.threads and 1
    yield "Posts a day", limits.daily_posts


def pages() -> dict[Path, str]:
    mark = "<!-- Written from the code by `make reference`. Edit the code, not this page. -->"
    makers = {
        "commands": commands,
        "automation": automation,
        "routes": routes,
        "settings": variables,
        "networks": networks,
    }
    return {FOLDER / f"{name}.md": "\n\n".join([mark, *make()]) + "\n" for name, make in makers.items()}


def undescribed(written: dict[Path, str]) -> list[str]:
    return [
        f"{path.name}: {line}" for path, page in written.items() for line in page.split("\n") if UNDESCRIBED in line
    ]


if __name__ == "__main__":
    for path, page in (written := pages()).items():
        path.write_text(page, "utf-8")
    sys.exit("\n".join(undescribed(written)) or None)
