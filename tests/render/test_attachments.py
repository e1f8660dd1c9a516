import io
from itertools import groupby

import pytest
from PIL import Image

from slotcast.render import animations
from slotcast.render.animations import is_animated
from slotcast.render.attachments import prepare_picture, prepare_video
from slotcast.render.video import run_ffmpeg
from slotcast.support.errors import PermanentError

SKIN = (200, 140, 110)


def ffmpeg(folder, *arguments):
    result = run_ffmpeg(arguments, str(folder))
    assert result.returncode == 0, result.stderr
    return result


def colors(folder, video):
    """The mean colour of each frame."""
    (folder / "out.mp4").write_bytes(video)
    raw = ffmpeg(folder, "-i", "out.mp4", "-vf", "format=rgb24,scale=1:1", "-f", "rawvideo", "-").stdout
    return [tuple(raw[at : at + 3]) for at in range(0, len(raw), 3)]


def animation(kind, names=("red", "lime", "blue")):
    first, *rest = (Image.new("RGB", (121, 91), name) for name in names)
    file = io.BytesIO()
    first.save(file, kind, save_all=True, append_images=rest, duration=[200, 400, 1000][: len(names)] if rest else 0)
    return file.getvalue()


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "PNG", "AVIF"])
def test_an_animation_becomes_a_video_with_its_own_timing_and_long_enough_for_a_reel(tmp_path, kind):
    assert is_animated(animation(kind))

    video, clip = prepare_video(animation(kind))

    runs = [(key, len(list(run))) for key, run in groupby(colors(tmp_path, video), lambda rgb: rgb.index(max(rgb)))]
    assert [channel for channel, _ in runs] == [0, 1, 2] * 2
    assert [frames for _, frames in runs] == pytest.approx([6, 12, 30] * 2, abs=1)
    assert clip.seconds == pytest.approx(3.2, abs=0.05) and min(clip[1:3]) >= 540


def test_a_still_gif_and_a_jpeg_with_a_second_frame_are_pictures():
    for data in (animation("GIF", ["red"]), animation("MPO")):
        assert not is_animated(data)
        assert Image.open(io.BytesIO(prepare_picture(data))).getpixel((9, 9)) == pytest.approx((255, 0, 0), abs=4)


def test_an_endless_animation_is_refused(monkeypatch):
    monkeypatch.setattr(animations, "MOST_FRAMES", 2)

    with pytest.raises(PermanentError, match="MP4"):
        prepare_video(animation("GIF"))


@pytest.mark.parametrize(
    ("transfer", "depth"), [("arib-std-b67", "yuv420p10le"), ("arib-std-b67", "yuv420p"), ("smpte2084", "yuv420p10le")]
)
def test_hdr_video_is_tone_mapped_and_loses_its_hdr_tags(tmp_path, transfer, depth):
    Image.new("RGB", (128, 128), SKIN).save(tmp_path / "skin.png")
    to_hdr = f"format=gbrp,zscale=tin=bt709:pin=bt709:t={transfer}:p=bt2020:m=bt2020nc:r=tv:npl=203,format={depth}"
    tags = ("-color_trc", transfer, "-color_primaries", "bt2020", "-colorspace", "bt2020nc")
    ffmpeg(tmp_path, "-loop", "1", "-i", "skin.png", "-t", "0.3", "-vf", to_hdr, "-c:v", "libx264", *tags, "hdr.mov")

    video, _ = prepare_video((tmp_path / "hdr.mov").read_bytes())

    assert colors(tmp_path, video)[0] == pytest.approx(SKIN, abs=10)
    about = run_ffmpeg(["-loglevel", "info", "-i", "out.mp4"], str(tmp_path)).stderr.decode()
    assert "bt709" in about and "bt2020" not in about and transfer not in about


def test_a_webm_with_no_duration_in_its_header_is_measured(tmp_path):
    recorded = ffmpeg(
        tmp_path, "-f", "lavfi", "-i", "testsrc=s=128x96:d=2", "-c:v", "libvpx", "-live", "1", "-f", "webm", "-"
    )
    (tmp_path / "live.webm").write_bytes(recorded.stdout)
    assert b"Duration: N/A" in run_ffmpeg(["-loglevel", "info", "-i", "live.webm"], str(tmp_path)).stderr

    assert prepare_video(recorded.stdout)[1].seconds == pytest.approx(2, abs=0.1)
