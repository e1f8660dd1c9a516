import array
import io
import math
import shutil
import subprocess
import sys
import wave

import pytest
from PIL import Image

from slotcast.render import video as module
from slotcast.render.pixels import to_jpeg
from slotcast.render.video import check_audio, duration, ffmpeg_arguments, render_video
from slotcast.schemas.look import Video
from slotcast.support.errors import PermanentError, TransientError

FFMPEG = shutil.which("ffmpeg") or pytest.importorskip("imageio_ffmpeg", reason="needs FFmpeg").get_ffmpeg_exe()
COLORS = [(220, 40, 40), (40, 200, 60), (30, 30, 220)]
SLIDES = [to_jpeg(Image.new("RGB", (108, 192), color)) for color in COLORS]


@pytest.fixture(params=["on PATH", "video extra"])
def either_ffmpeg(request, monkeypatch):
    if request.param == "video extra":
        pytest.importorskip("imageio_ffmpeg")
        monkeypatch.setenv("PATH", "")


def tone(seconds):
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(array.array("h", (round(9000 * math.sin(n / 3)) for n in range(round(8000 * seconds)))))
    return file.getvalue()


def convert(data, *options):
    return subprocess.run([FFMPEG, "-i", "-", *options], input=data, capture_output=True, check=True)


def frames(mp4):
    pixels = convert(mp4, "-vf", "format=rgb24,crop=1:1", "-f", "rawvideo", "-").stdout
    return [tuple(pixels[start : start + 3]) for start in range(0, len(pixels), 3)]


def loudness(mp4):
    """The peak of each half second."""
    samples = array.array("h", convert(mp4, "-ac", "1", "-ar", "8000", "-f", "s16le", "-").stdout)
    return [max(samples[start : start + 4000]) for start in range(0, len(samples) - 3000, 4000)]


@pytest.mark.slow
def test_video_is_what_the_platforms_accept_and_shows_each_slide_for_its_time(either_ffmpeg):
    video = Video(seconds_per_slide=1.5)

    mp4 = render_video(SLIDES, video, None)

    streams = convert(mp4, "-f", "null", "-").stderr.decode().split("Output")[0]
    for expected in ("h264 (High)", "yuv420p(tv, bt709", "108x192", "30 fps", "aac (LC)", "48000 Hz"):
        assert expected in streams
    assert mp4.index(b"moov") < mp4.index(b"mdat")
    assert frames(mp4) == [pytest.approx(color, abs=6) for color in COLORS for _ in range(45)]
    assert duration(video, 3) == 4.5


@pytest.mark.slow
def test_a_fade_blends_neighbours_and_keeps_the_length(either_ffmpeg):
    shown = frames(render_video(SLIDES, Video(seconds_per_slide=1, transition="fade"), None))

    assert len(shown) == 90
    assert [shown[0], shown[30], shown[60], shown[89]] == [pytest.approx(COLORS[n], abs=8) for n in (0, 1, 2, 2)]
    assert shown[24] == pytest.approx((130, 120, 50), abs=20)


@pytest.mark.parametrize("transition", ["cut", "fade"])
@pytest.mark.slow
def test_one_short_slide_still_lasts_three_seconds(transition):
    video = Video(seconds_per_slide=1, transition=transition)

    assert len(frames(render_video(SLIDES[:1], video, None))) == 90
    assert duration(video, 1) == 3


@pytest.mark.parametrize(
    ("name", "seconds"),
    [("a.wav", 0.7), ("a.wav", 20), ("a.mp3", 1), ("a.m4a", 1), ("a.aac", 1), ("a.ogg", 1), ("a.flac", 1)],
)
@pytest.mark.slow
def test_audio_is_looped_or_cut_to_length(name, seconds, tmp_path, either_ffmpeg):
    convert(tone(seconds), tmp_path / name)

    peaks = loudness(render_video(SLIDES, Video(seconds_per_slide=1), (tmp_path / name).read_bytes()))

    assert len(peaks) == 6
    assert min(peaks) > 3000


@pytest.mark.parametrize("data", [b"", b"just text", b"ID3" + bytes(200), SLIDES[0], tone(0)], ids=range(5))
def test_what_is_not_sound_is_refused(data):
    with pytest.raises(PermanentError, match="audio cannot be read"):
        check_audio(data)


def test_a_playlist_cannot_bring_in_another_file(tmp_path):
    (tmp_path / "slide.jpg").write_bytes(SLIDES[0])
    (tmp_path / "other.wav").write_bytes(tone(4))
    (tmp_path / "audio").write_text("ffconcat version 1.0\nfile other.wav\n")
    unguarded = subprocess.run([FFMPEG, "-i", "audio", "-f", "null", "-"], cwd=tmp_path, capture_output=True)
    arguments = ffmpeg_arguments(["slide.jpg"], "audio", "out.mp4", Video())

    guarded = subprocess.run([FFMPEG, *arguments], cwd=tmp_path, capture_output=True)

    assert unguarded.returncode == 0
    assert guarded.returncode != 0 and b"not on whitelist" in guarded.stderr


def test_rendi_placeholders_are_whole_arguments_with_no_spaces_or_quotes():
    arguments = ffmpeg_arguments(["{{in_1}}", "{{in_2}}"], "{{in_3}}", "{{out_1}}", Video(transition="fade"))

    assert [each for each in arguments if "{" in each] == ["{{in_1}}", "{{in_2}}", "{{in_3}}", "{{out_1}}"]
    assert not set("".join(arguments)) & set(" '\"")


def test_missing_ffmpeg_says_how_to_get_it(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setitem(sys.modules, "imageio_ffmpeg", None)

    with pytest.raises(PermanentError, match=r"slotcast\[video\]"):
        render_video(SLIDES, Video(), None)


def test_ffmpeg_is_stopped_at_the_timeout(monkeypatch):
    monkeypatch.setattr(module, "TIMEOUT_SECONDS", 0.001)

    with pytest.raises(TransientError, match="did not finish"):
        render_video(SLIDES, Video(seconds_per_slide=30), None)
