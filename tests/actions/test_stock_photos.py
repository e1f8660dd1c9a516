import pytest

from slotcast.actions import collections, photos
from slotcast.providers.errors import ProviderDown
from slotcast.support.errors import InputError, PermanentError
from tests.content.support import files_of


def test_a_search_adds_new_photos_with_their_credits_in_one_request(sandbox, ctx):
    assert photos.add_from_search(ctx, "Beds", " cozy  bedroom ", 2).added == ["pexels-1.jpg", "pexels-2.jpg"]
    assert [call.query["query"] for call in sandbox.calls("pexels.search")] == ["cozy bedroom"]
    sandbox.pexels.files[3] = b"not a picture"
    again = photos.add_from_search(ctx, "beds", "cozy bedroom", 2)
    assert again.added == ["pexels-4.jpg"] and len(again.unreadable) == 1
    first = collections.list_images(ctx, "beds")[0]
    assert (first.credit, first.credit_url) == ("Photo by Photographer 1 on Pexels", "https://pexels.example/photo/1/")
    assert first.description == "A picture of cozy bedroom"


@pytest.mark.parametrize(
    ("words", "count", "field"), [(" ", 1, "search"), ("nothing", 1, "search"), ("a", 81, "count")]
)
def test_a_bad_search_names_its_field(sandbox, ctx, words, count, field):
    with pytest.raises(InputError) as caught:
        photos.add_from_search(ctx, "beds", words, count)
    assert [problem.field for problem in caught.value.problems] == [field]


@pytest.mark.parametrize(
    ("route", "status", "error"),
    [("search", 429, PermanentError), ("search", 401, PermanentError), ("file", 503, ProviderDown)],
)
def test_a_failure_is_not_retried_and_leaves_nothing(sandbox, ctx, route, status, error):
    sandbox.fail(f"pexels.{route}", status)
    with pytest.raises(error):
        photos.add_from_search(ctx, "beds", "bed", 3)
    assert len(sandbox.calls("pexels.search")) == 1 and not (collections.list_collections(ctx) or files_of(ctx))
