import io
import zipfile
from datetime import timedelta

import pytest
from sqlalchemy import insert, update

from slotcast.actions import collections
from slotcast.store.tables import runs
from slotcast.support import clock
from slotcast.support.errors import ConflictError, InputError, NotFoundError
from tests.content.support import Run, add_pictures, files_of, picture, slideshow, store_automation


def zipped(files, method=zipfile.ZIP_DEFLATED):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return output.getvalue()


def test_folders_zips_and_uploads_are_added_without_duplicates_or_strays(ctx, each_database, tmp_path):
    folder = tmp_path / "photos"
    (folder / "more").mkdir(parents=True)
    inside = {"trip/c.webp": picture(3, "WEBP"), "__MACOSX/trip/._c.webp": b"fork", "trip/a.jpg": picture(1)}
    given = {"a.JPG": picture(1), "more/b.png": picture(2, "PNG"), "trip.zip": zipped(inside)}
    for name, data in (given | dict.fromkeys((".DS_Store", "Thumbs.db", "notes.txt"), b"stray")).items():
        (folder / name).write_bytes(data)
    steps = []
    added = collections.add_images(ctx, "Beds", [folder, ("d.jpg", picture(4))], progress=lambda *at: steps.append(at))
    assert sorted(added.added) == ["a.JPG", "b.png", "c.webp", "d.jpg"]
    assert (added.duplicates, len(added.strays), steps[-1]) == (["a.jpg"], 4, (5, 5))
    assert collections.add_images(ctx, "beds", [folder]).added == []
    assert (
        collections.list_collections(ctx) == [collections.Collection(name="beds", images=4)]
        and len(files_of(ctx, "images")) == 4
    )
    assert collections.list_collections(ctx.for_owner("other")) == []


def test_an_unreadable_image_refuses_the_whole_add_unless_skipped(ctx):
    uploads = [("good.jpg", picture()), ("cut.jpg", picture(1)[:300]), ("empty.png", b"")]
    with pytest.raises(InputError, match=r"(?s)cut\.jpg.*empty\.png.*--skip-unreadable") as raised:
        collections.add_images(ctx, "beds", uploads)
    assert len(raised.value.problems) == 2
    assert not (collections.list_collections(ctx) or files_of(ctx))
    added = collections.add_images(ctx, "beds", uploads, skip_unreadable=True)
    assert (added.added, [problem.source for problem in added.unreadable]) == (["good.jpg"], ["cut.jpg", "empty.png"])


@pytest.mark.parametrize(
    ("name", "source", "fault"),
    [
        ("beds", lambda path: path / "typo", "Check the path"),
        ("beds", lambda path: ("notes.txt", b"words"), "No pictures"),
        ("beds", lambda path: ("cut.zip", zipped({"a.jpg": picture()})[:99]), "damaged"),
        ("beds", lambda path: ("bomb.zip", zipped({"a.jpg": bytes(60 << 20)})), "unpacks to 60 MB"),
        ("beds", lambda path: ("odd.zip", zipped({"a.jpg": picture()}, zipfile.ZIP_BZIP2)), "unusual compression"),
        ("photos/a.jpg", lambda path: ("a.jpg", picture()), "name comes first"),
    ],
)
def test_bad_input_is_named_and_saves_nothing(ctx, tmp_path, name, source, fault):
    with pytest.raises(InputError, match=fault):
        collections.add_images(ctx, name, [source(tmp_path)])
    assert not (collections.list_collections(ctx) or files_of(ctx))


def test_a_removed_photo_stays_for_the_run_that_shows_it(ctx, each_database):
    add_pictures(ctx, "beds", 5)
    run = Run(ctx, slideshow(images={"collection": "beds"}), platforms=["tiktok"])
    row = {"id": run.id, "owner_id": ctx.owner, "kind": "slideshow", "created_at": clock.now()}
    content = run.generate().model_dump(mode="json")
    with ctx.db.connect() as conn:
        conn.execute(insert(runs).values(**row, status="ready_for_review", content=content))
    assert collections.remove_collection(ctx, "beds").removed == 5
    assert len(files_of(ctx, "images")) == 3
    run.platforms = ["instagram"]
    assert len(run.generate().slide_files["4:5"]) == 3

    with ctx.db.connect() as conn:
        conn.execute(update(runs).values(status="posted", scheduled_for=clock.now() - timedelta(days=2)))
    assert len(add_pictures(ctx, "beds", 2).added) == 2
    collections.remove_images(ctx, "beds", ["0.jpg"])
    assert len(files_of(ctx, "images")) == 1


def test_a_live_automation_keeps_its_last_photo(ctx, each_database):
    add_pictures(ctx, "beds", 2)
    store_automation(ctx, slideshow(images={"collection": "beds"}))
    collections.remove_images(ctx, "beds", [collections.list_images(ctx, "beds")[0].id])
    with pytest.raises(ConflictError, match="leave sleep with no photos"):
        collections.remove_collection(ctx, "beds")
    with pytest.raises(NotFoundError):
        collections.remove_collection(ctx.for_owner("other"), "beds")
    assert (
        collections.list_collections(ctx) == [collections.Collection(name="beds", images=1)]
        and len(files_of(ctx, "images")) == 1
    )
