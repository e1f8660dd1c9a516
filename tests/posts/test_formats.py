"""Each platform gets a video or a Story in a form that it takes, or the post is refused when it is saved."""

import struct
import subprocess
from pathlib import Path

import pytest
from PIL import Image

from slotcast.render.attachments import prepare_video
from slotcast.render.video import _find_ffmpeg
from tests.posts.support import add, opened, picture, uploads
from tests.support import automation, require

STORY = ("--option", "instagram.type=story")


def ffmpeg(*arguments):
    require(_find_ffmpeg(), "FFmpeg")
    subprocess.run([_find_ffmpeg(), "-loglevel", "error", "-y", *arguments], check=True)


def video(seconds, size, rate=24):
    ffmpeg("-f", "lavfi", "-i", f"color=teal:d={seconds}:s={size}:r={rate}", "-preset", "ultrafast", "clip.mp4")
    return "--media", "clip.mp4"


def refusal(app, account, *arguments):
    text = [] if "--text" in arguments else ["--text", "Hi"]
    return app("post", "add", *text, "--account", account, *arguments, fails=True)


@pytest.mark.slow
def test_a_long_wide_video_is_refused_or_sent_as_an_ordinary_one(app):
    media = video(400, "64x36")
    assert "X allows 140" in refusal(app, "x:@acme", *media)
    assert "Threads allows 300" in refusal(app, "threads:@acme", *media)
    assert "Story allows 60" in refusal(app, "instagram:@acme", *media, *STORY)
    add(app, *media, accounts=["facebook:@acme", "youtube:@acme"])
    app.tick()
    controls = {post.platform: post.controls for post in app.posts}
    assert (controls["facebook"]["facebookContentType"], controls["youtube"]["youtubeIsShort"]) == ("POST", False)


def test_a_strip_is_refused_for_x(app):
    assert "1:3 to 3:1" in refusal(app, "x:@acme", *video(3, "320x64"))


def test_a_phone_video_stored_on_its_side_is_a_reel(app):
    video(3, "960x540")
    data = bytearray(Path("clip.mp4").read_bytes())
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, 0, 1 << 16, 0, -1 << 16, 0)  # a quarter turn
    Path("phone.mov").write_bytes(data)
    add(app, "--media", "phone.mov", accounts=["facebook:@acme"])
    app.tick()
    assert [post.controls for post in app.posts] == [{"facebookContentType": "REEL"}]


@pytest.mark.parametrize(
    ("size", "rate", "made"),
    [("2560x64", 24, (1920, 48, 24)), ("64x64", 5, (64, 64, 30)), ("64x64", 120, (64, 64, 60))],
)
@pytest.mark.slow
def test_size_and_frame_rate_are_brought_within_metas_limits(app, size, rate, made):
    video(1, size, rate)
    data, clip = prepare_video(Path("clip.mp4").read_bytes())
    Path("made.mp4").write_bytes(data)
    about = subprocess.run([_find_ffmpeg(), "-i", "made.mp4"], capture_output=True, text=True).stderr
    assert (clip.width, clip.height) == made[:2] and f" {made[2]} fps" in about


def test_a_story_fills_the_screen_also_when_the_type_is_changed_later(app):
    id_ = add(app, "--media", picture("tall.jpg", (1080, 1920)), accounts=["instagram:@acme"])
    app("post", "edit", id_, *STORY)
    add(app, "--media", picture("wide.jpg"), *STORY, text="Wide", accounts=["instagram:@acme"])
    app.tick()
    assert [opened(data).size for post in app.posts for data in uploads(app, post)] == [(1080, 1920)] * 2


@pytest.mark.parametrize("option", ["tiktok.allow_comments=false", "tiktok.draft=true", "instagram.type=story"])
def test_a_first_comment_that_cannot_be_posted_is_refused(app, option):
    account, given = f"{option.partition('.')[0]}:@acme", ["--media", picture("a.jpg"), "--option", option]
    assert f"options.{option.partition('=')[0]}" in refusal(app, account, *given, "--first-comment", "More")
    add(app, *given, accounts=[account])


def test_telegram_takes_less_text_under_a_picture(app):
    long = ("--text", "a" * 1499)
    assert "allows 1,024" in refusal(app, "telegram:@acme", *long, "--media", picture("a.jpg"))
    add(app, *long, text=None, accounts=["telegram:@acme"])


@pytest.mark.slow
def test_an_automations_story_keeps_its_height_and_its_video_is_a_reel(app):
    story = {"options": {"instagram": {"type": "story"}}, "content": {"scripts": [{"slides": ["One"]}]}}
    app.apply(
        automation(kind="slideshow", accounts=["instagram:@acme"], **story),
        automation(kind="slideshow", id="reel", accounts=["facebook:@acme"], video={}, content=story["content"]),
    )
    app.at("10:31")
    app.tick()
    posts = {post.platform: post for post in app.posts}
    assert opened(uploads(app, posts["instagram"])[0]).size == (1080, 1920)
    assert posts["facebook"].controls == {"facebookContentType": "REEL"}


def test_a_video_is_measured_once_its_accounts_platform_is_known(app):
    slow = {"video": {"seconds_per_slide": 30}, "content": {"scripts": [{"slides": ["One"] * 5}]}}
    app.apply(automation(kind="slideshow", accounts=[app.sandbox.postfast.account("x").id], **slow))
    app.at("10:31")
    app.tick()
    assert not app.posts and "X allows 140" in app.run()["reason"]


def test_an_animated_picture_goes_out_as_a_video_and_alone(app):
    ffmpeg("-f", "lavfi", "-i", "testsrc=d=0.5:s=96x96:r=10", "moving.gif")
    ffmpeg("-i", "moving.gif", "-frames:v", "1", "still.png")
    assert "moving.gif is animated" in refusal(app, "x:@acme", "--media", "still.png", "--media", "moving.gif")
    add(app, "--media", "moving.gif", accounts=["x:@acme"])
    app.tick()
    [sent] = uploads(app, app.posts[0])
    assert b"avc1" in sent


HLG = ("-pix_fmt", "yuv420p10le", "-color_primaries", "bt2020", "-color_trc", "arib-std-b67", "-colorspace", "bt2020nc")


@pytest.mark.parametrize(("name", "how"), [("hdr.mov", HLG), ("browser.webm", ("-c:v", "libvpx", "-live", "1"))])
def test_hdr_and_a_webm_with_no_duration_go_out_as_ordinary_video(app, name, how):
    ffmpeg("-f", "lavfi", "-i", "testsrc=d=1:s=96x96:r=10", *how, name)
    add(app, "--media", name, accounts=["x:@acme"])
    app.tick()
    [sent] = uploads(app, app.posts[0])
    assert b"avc1" in sent and b"nclx\x00\x09\x00\x12" not in sent  # the tags of BT.2020 and HLG


def test_a_transparent_avif_goes_out_on_white(app):
    Image.new("RGBA", (400, 400), (0, 0, 0, 0)).save("clear.avif")
    add(app, "--media", "clear.avif", accounts=["x:@acme"])
    app.tick()
    assert min(opened(uploads(app, app.posts[0])[0]).getpixel((9, 9))) > 245
