import pytest

from slotcast.schemas.post_urls import read_post_url
from slotcast.support.errors import InputError


@pytest.mark.parametrize(
    ("written", "url", "post_id"),
    [
        (" HTTPS://m.TikTok.com/@a/photo/73/?lang=en#top", "https://www.tiktok.com/@a/photo/73", "73"),
        ("https://vm.tiktok.com/ZMabc/", "https://vm.tiktok.com/ZMabc", None),
        ("instagram.com/reel/Cx_1-a/?igsh=1", "https://www.instagram.com/reel/Cx_1-a", "Cx_1-a"),
        ("https://youtu.be/aB-1?si=x", "https://www.youtube.com/watch?v=aB-1", "aB-1"),
        ("https://www.threads.net/@a/post/C1", "https://www.threads.com/@a/post/C1", "C1"),
        ("M.example.social/deck/@ada/1137/?x=1", "https://m.example.social/@ada/1137", "1137"),
        ("https://mas.to/%40ada@else.where/1137", "https://mas.to/@ada@else.where/1137", "1137"),
        ("https://mas.to/users/ada/statuses/1137", "https://mas.to/users/ada/statuses/1137", "1137"),
        (f"https://gts.example/@ada/statuses/{'0H' * 13}", f"https://gts.example/@ada/statuses/{'0H' * 13}", "0H" * 13),
    ],
)
def test_a_post_has_one_spelling(written, url, post_id):
    assert read_post_url(written)[1:] == (url, post_id)


@pytest.mark.parametrize(
    "written",
    [
        "http://x.com/a/status/1",
        "https://x.com.example.org/a/status/1",
        "https://x.com@example.org/a/status/1",
        "https://x.com/acme",
        "https://mastodon.social/@ada",
        "https://medium.com/@ada/a-story-1137",
        "javascript:alert(1)",
    ],
)
def test_anything_else_is_refused(written):
    with pytest.raises(InputError, match="url"):
        read_post_url(written)
