import io

from PIL import Image
from sqlalchemy import select

from slotcast.actions.owners import spending
from slotcast.actions.preview import preview, sample_slide
from slotcast.store.tables import metadata
from tests.content.support import LINES, Run, add_pictures, automation, files_of, slideshow, texts


def everything(ctx):
    with ctx.db.connect() as conn:
        tables = (table for table in metadata.sorted_tables if table.name != "model_calls")
        return files_of(ctx), [conn.execute(select(table)).all() for table in tables]


def test_a_preview_leaves_nothing_but_its_cost(ctx, sandbox, each_database):
    add_pictures(ctx, "beds", 4)
    before = everything(ctx)
    written = automation({"topic": "sleep", "hooks": ["Why you wake"], "slides": 3}, images={"collection": "beds"})
    shown = preview(ctx, written)
    assert (shown.content.slides[0], len(shown.slides)) == ("Why you wake", 3)
    assert Image.open(io.BytesIO(shown.contact_sheet)).format == "JPEG"
    assert len(preview(ctx, slideshow(video={}, accounts=["youtube:@acme"])).slides) == 3
    assert everything(ctx) == before and spending(ctx).calls == 1


def test_a_preview_shows_the_next_script_or_else_an_old_one(ctx):
    spec = texts(LINES[:2])
    Run(ctx, spec, "first").generate()
    shown = preview(ctx, spec)
    assert (shown.content.text, shown.slides, shown.contact_sheet) == (LINES[1], [], None)
    Run(ctx, spec, "second").generate()
    assert preview(ctx, spec).content.text == LINES[0]


def test_a_sample_slide_needs_no_model_and_no_photos_yet(ctx):
    spec = automation({"topic": "sleep"}, images={"collection": "beds"}, look={"ratio": "4:5"})
    bare = sample_slide(ctx, spec)
    add_pictures(ctx, "beds", 1)
    assert Image.open(io.BytesIO(bare)).size == (1080, 1350) and sample_slide(ctx, spec) != bare
