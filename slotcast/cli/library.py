"""`slotcast collection` and `slotcast asset`"""

import sys
from pathlib import Path

import click

from slotcast.actions import assets, collections, photos
from slotcast.cli.common import context, json_option, print_lines, print_list
from slotcast.support.counting import counted


@click.group()
def collection() -> None:
    """Manage the photos behind slides."""


@collection.command()
@click.argument("name")
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path))
@click.option("--skip-unreadable", is_flag=True, help="Add the rest when some images cannot be read.")
@click.option("--search", metavar="WORDS", help="Add photos from Pexels instead. Needs PEXELS_API_KEY.")
@click.option("--count", default=photos.USUAL_COUNT, show_default=True, help="How many photos --search adds.")
def add(name: str, paths: tuple[Path, ...], skip_unreadable: bool, search: str | None, count: int) -> None:
    """Add files, folders or zip files of JPEG, PNG, WebP, HEIC and AVIF images, or photos from Pexels.

    A photo may have 210 megapixels, 30,000 pixels a side and 200 MB. Its format is recognised by content, a GIF gives
    its first frame, and a photo that is smaller than a slide is enlarged. Identical files are skipped, as are hidden
    files and names without a picture's extension. If an image cannot be read, it is named and nothing is added. Names
    of collections ignore letter case.

    One add takes 50,000 files. A zip file must have no password, and may unpack to 50 GB, and beyond 50 MB to 100 times
    its size. Zip files inside it are skipped.

    --search adds up to 80 upright photos, and searching again adds the next ones. Pexels allows a key 200 requests an
    hour and 20,000 a month. An add usually makes one, and never more than five.
    """
    if bool(paths) == (search is not None):
        raise click.UsageError('Give either PATHS or --search "some words", after the name of the collection.')
    ctx = context()
    with click.progressbar(length=100, label="Adding", file=sys.stderr, hidden=not sys.stderr.isatty()) as bar:

        def advance(done: int, total: int) -> None:
            bar.update(100 * done // total - bar.pos)

        if search is None:
            result = collections.add_images(ctx, name, paths, skip_unreadable=skip_unreadable, progress=advance)
        else:
            result = photos.add_from_search(ctx, name, search, count, advance)
    for problem in result.unreadable:
        click.echo(f"Skipped {problem}", err=True)
    click.echo(f"Added {counted(len(result.added), 'image')} to '{result.collection}'.")
    if search:
        click.echo("Photos provided by Pexels: https://www.pexels.com. `slotcast collection show` has their credits.")
    if result.restored:
        click.echo(f"Restored {counted(len(result.restored), 'image')} whose file was lost.")
    if result.duplicates:
        click.echo(f"Skipped {counted(len(result.duplicates), 'image')} that it already holds.")
    if strays := [Path(stray).name for stray in result.strays]:
        more = f" and {len(strays) - 5:,} more" if len(strays) > 5 else ""
        click.echo(f"Skipped what is not an image: {', '.join(strays[:5])}{more}.")


@collection.command("list")
@json_option
def list_collections(as_json: bool) -> None:
    """List the collections."""
    found = collections.list_collections(context())
    empty = "No collections yet. Run `slotcast collection add NAME PATH`."
    print_list(found, as_json, ["Name", "Images"], lambda each: (each.name, each.images), empty)


@collection.command()
@click.argument("name")
@json_option
def show(name: str, as_json: bool) -> None:
    """List a collection's images.

    The size is the one that each had when it was added. A photo from Pexels keeps its photographer and page here. Posts
    carry no credit, which Pexels's licence does not require.
    """
    print_list(collections.list_images(context(), name), as_json, ["ID", "Name", "Size", "Description", "Credit"], _row)


def _row(image: collections.Image) -> list[str]:
    credit = ": ".join(filter(None, [image.credit, image.credit_url]))
    return [image.id, image.name, f"{image.width}x{image.height}", image.description or "", credit]


@collection.command()
@click.argument("name")
@click.argument("image")
@click.argument("point", nargs=2, type=click.FloatRange(0, 100), required=False, metavar="[ACROSS DOWN]")
def focus(name: str, image: str, point: tuple[float, float] | None) -> None:
    """Set the point that crops of an image keep, in percent from its top left. With none, take it back.

    Posts that wait in Review for a coming slot are drawn again, and approved ones stay as they are.
    """
    print_lines(photos.set_focus(context(), name, image, point and (point[0] / 100, point[1] / 100)).notes)


@collection.command()
@click.argument("name")
@click.argument("images", nargs=-1)
@click.option("--yes", is_flag=True, help="Remove a whole collection without asking.")
def remove(name: str, images: tuple[str, ...], yes: bool) -> None:
    """Remove images by id or file name, or with none given the whole collection.

    A removed photo leaves the rotation at once. A post that is already made keeps it, so its file stays until a later
    removal. You cannot remove the last photo of a collection that a live automation names, or a picture that one of its
    slides names.
    """
    ctx = context()
    if not (images or yes):
        count = counted(len(collections.list_images(ctx, name)), "image")
        if users := collections.users_of(ctx, name):
            click.echo(f"It is used by {', '.join(users)}.")
        click.confirm(f"Remove '{name}' and its {count}?", abort=True)
    removal = collections.remove_images(ctx, name, images) if images else collections.remove_collection(ctx, name)
    print_lines([f"Removed {counted(removal.removed, 'image')} from '{name}'.", *removal.notes])


SETTINGS = {"font": "look.font", "logo": "look.logo", "audio": "video.audio"}


@click.group()
def asset() -> None:
    """Manage fonts, logos and audio."""


@asset.command("add")
@click.argument("name")
@click.argument("file", type=click.Path(path_type=Path))
def add_asset(name: str, file: Path) -> None:
    """Store a font, a logo or a sound file under a name, or replace the one of that name.

    A font is TTF, OTF, WOFF or WOFF2, up to 50 MB. A sound file is MP3, M4A, AAC, WAV, FLAC or Ogg, up to 100 MB. A
    logo is stored and drawn at up to 300 by 84 pixels. Names ignore letter case. Replacing an asset affects only the
    slides and videos that are made afterwards.
    """
    added = assets.add_asset(context(), name, file)
    click.echo(f"Stored the {added.kind} '{added.name}'. Name it in an automation's {SETTINGS[added.kind]}.")


@asset.command("list")
@json_option
def list_assets(as_json: bool) -> None:
    """List the assets."""
    found, empty = assets.list_assets(context()), "No assets yet. Run `slotcast asset add NAME FILE`."
    headers = ["Name", "Kind", "Size"]
    print_list(found, as_json, headers, lambda each: (each.name, each.kind, f"{each.size / 1000:,.0f} kB"), empty)


@asset.command("remove")
@click.argument("name")
def remove_asset(name: str) -> None:
    """Remove an asset that no automation names."""
    assets.remove_asset(context(), name)
    click.echo(f"Removed '{name}'.")
