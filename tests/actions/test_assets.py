import pytest

from slotcast.actions.assets import add_asset, list_assets, remove_asset
from slotcast.actions.preview import sample_slide
from slotcast.render.fonts import FOLDER
from slotcast.support.errors import ConflictError, InputError, NotFoundError
from tests.content.support import files_of, picture, slideshow, store_automation

FONT = FOLDER / "Inter-SemiBold.otf"


def test_assets_are_added_shown_replaced_and_removed(ctx, each_database):
    spec = slideshow(look={"logo": "Mark", "font": "brand"})
    add_asset(ctx, "brand", FONT)
    add_asset(ctx, "mark", ("old.PNG", picture(1, "PNG")))
    before = sample_slide(ctx, spec)
    add_asset(ctx, "mark", ("new.jpg", picture(2)))
    assert sample_slide(ctx, spec) != before
    with pytest.raises(ConflictError, match="already the name of a logo"):
        add_asset(ctx, "mark", FONT)
    assert [(asset.name, asset.kind) for asset in list_assets(ctx)] == [("brand", "font"), ("mark", "logo")]
    store_automation(ctx, slideshow(look={"logo": "mark"}))
    with pytest.raises(ConflictError, match="used by sleep"):
        remove_asset(ctx, "mark")
    with pytest.raises(NotFoundError):
        remove_asset(ctx.for_owner("other"), "brand")
    remove_asset(ctx, "brand")
    assert len(list_assets(ctx)) == len(files_of(ctx)) == 1


@pytest.mark.parametrize("name", ["font.ttf", "logo.png", "tune.mp3", "logo.svg"])
def test_a_file_that_cannot_be_used_is_refused(ctx, name):
    with pytest.raises(InputError, match=name):
        add_asset(ctx, "thing", (name, b"something else"))
    assert not (list_assets(ctx) or files_of(ctx))
