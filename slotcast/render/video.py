"""Slides as an H.264 video. One command serves both local FFmpeg and Rendi."""

import math
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from slotcast.schemas.look import Video
from slotcast.support.errors import PermanentError, TransientError

FPS = 30
MIN_SECONDS = 3  # the shortest that TikTok and Reels accept
MAX_AUDIO_MB = 100
TIMEOUT_SECONDS = 600
_FADE_FRAMES = 12

# FFmpeg picks a reader by content, and playlist readers open whatever a file names. These read only their own file.
_AUDIO_READERS = ("-format_whitelist", "mp3,aac,mov,wav,flac,ogg")
_AUDIO_SIGNATURE = re.compile(rb"ID3|\xff[\xe0-\xff]|....ftyp|RIFF....WAVE|fLaC|OggS", re.DOTALL)
_NO_FFMPEG = "Video needs FFmpeg. Install it, or run `pip install 'slotcast[video]'`."
_NOT_AUDIO = "The audio cannot be read. Use a complete MP3, M4A, AAC, WAV, FLAC or Ogg file."

# Nearly every frame repeats the one before, so searching for motion is wasted; the tools that shrink a still stay on.
_X264 = "cabac=1:8x8dct=1:deblock=0,0:partitions=i8x8,i4x4:keyint=900:ipratio=1.8"


def _frames_per_slide(video: Video, slide_count: int) -> int:
    return max(round(video.seconds_per_slide * FPS), math.ceil(MIN_SECONDS * FPS / slide_count))


def duration(video: Video, slide_count: int) -> float:
    """The video's length in seconds. Fades do not change it."""
    return _frames_per_slide(video, slide_count) * slide_count / FPS


def _hold(frames: int) -> str:
    return f"loop={frames - 1}:1,settb=1/{FPS},setpts=N"


def _filters(video: Video, count: int) -> str:
    """Each slide is decoded and converted once, then repeated. Only the frames of a fade are blended."""
    frames = _frames_per_slide(video, count)
    fading = video.transition == "fade"
    chains, parts = [], []
    for index in range(count):
        fades_in, fades_out = fading and index > 0, fading and index < count - 1
        copies = f"[still{index}]" + f"[to{index}]" * fades_in + f"[from{index}]" * fades_out
        convert = "scale=out_range=tv:out_color_matrix=bt709:flags=accurate_rnd,format=yuv420p,setsar=1"
        chains.append(f"[{index}:v]{convert},split={1 + fades_in + fades_out}{copies}")
        chains.append(f"[still{index}]{_hold(frames - _FADE_FRAMES * fades_out)}[hold{index}]")
        parts.append(f"[hold{index}]")
        if fades_out:
            chains.append(f"[from{index}]{_hold(_FADE_FRAMES)}[under{index}]")
            chains.append(
                f"[to{index + 1}]format=yuva420p,{_hold(_FADE_FRAMES)},fade=in:0:{_FADE_FRAMES}:alpha=1[over{index}]"
            )
            chains.append(f"[under{index}][over{index}]overlay[fade{index}]")
            parts.append(f"[fade{index}]")
    chains.append(f"{''.join(parts)}concat=n={len(parts)},settb=1/{FPS},setpts=N[video]")
    return ";".join(chains)


def ffmpeg_arguments(slides: Sequence[str], audio: str | None, output: str, video: Video) -> list[str]:
    """What follows the word `ffmpeg`. Files are named as given: paths, or Rendi's `{{in_1}}` and `{{out_1}}`."""
    seconds = duration(video, len(slides))
    starts = ",".join(f"{seconds * index / len(slides):.3f}" for index in range(len(slides)))
    inputs = [argument for slide in slides for argument in ("-framerate", str(FPS), "-i", slide)]
    filters = _filters(video, len(slides))
    if audio:
        inputs += [*_AUDIO_READERS, "-stream_loop", "-1", "-i", audio]
        filters += f";[{len(slides)}:a:0]asetpts=N/SR/TB,afade=t=out:st={seconds - 0.5:.3f}:d=0.5[audio]"
    else:
        filters += ";anullsrc=r=48000:cl=stereo[audio]"  # some uploaders refuse a video with no sound track
    return [
        *inputs,
        *("-filter_complex", filters, "-map", "[video]", "-map", "[audio]", "-t", f"{seconds:.3f}", "-r", str(FPS)),
        *("-c:v", "libx264", "-preset", "ultrafast", "-qp", "26", "-x264-params", _X264, "-pix_fmt", "yuv420p"),
        *("-force_key_frames", starts),  # each slide starts sharp
        *("-color_range", "tv", "-colorspace", "bt709", "-color_primaries", "bt709", "-color_trc", "bt709"),
        *("-c:a", "aac", "-b:a", "128k", "-ar", "48000", "-ac", "2"),
        *("-map_metadata", "-1", "-map_chapters", "-1", "-movflags", "+faststart", output),
    ]


def _find_ffmpeg() -> str | None:
    if found := shutil.which("ffmpeg"):
        return found
    try:
        import imageio_ffmpeg

        return str(imageio_ffmpeg.get_ffmpeg_exe())
    except (ImportError, RuntimeError):
        return None


def run_ffmpeg(arguments: Sequence[str], folder: str) -> subprocess.CompletedProcess[bytes]:
    """Run the local FFmpeg in `folder`. The caller judges its exit code."""
    if not (ffmpeg := _find_ffmpeg()):
        raise PermanentError(_NO_FFMPEG)
    command = [ffmpeg, "-nostdin", "-loglevel", "error", *arguments]
    try:
        result = subprocess.run(command, cwd=folder, capture_output=True, timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired as error:
        raise TransientError(f"FFmpeg did not finish within {TIMEOUT_SECONDS} seconds.") from error
    if result.returncode < 0:
        raise TransientError(f"FFmpeg was stopped by signal {-result.returncode}.")
    return result


def check_audio(data: bytes) -> None:
    """Raise PermanentError unless `data` is a sound file. Without a local FFmpeg, only its first bytes are judged."""
    if len(data) > MAX_AUDIO_MB << 20:
        raise PermanentError(f"The audio is larger than {MAX_AUDIO_MB} MB. Trim it, or save it as MP3.")
    if not _AUDIO_SIGNATURE.match(data):
        raise PermanentError(_NOT_AUDIO)
    if _find_ffmpeg():
        with tempfile.TemporaryDirectory(prefix="slotcast-audio-") as folder:
            Path(folder, "audio").write_bytes(data)
            decoded = run_ffmpeg([*_AUDIO_READERS, "-i", "audio", "-map", "0:a:0", "-t", "1", "-f", "u8", "-"], folder)
        if decoded.returncode or not decoded.stdout:
            raise PermanentError(_NOT_AUDIO)


def render_video(slides: Sequence[bytes], video: Video, audio: bytes | None) -> bytes:
    """An MP4 of JPEG slides that share one size, made by the local FFmpeg."""
    if not _find_ffmpeg():
        raise PermanentError(f"{_NO_FFMPEG} Or set video.renderer to rendi.")
    with tempfile.TemporaryDirectory(prefix="slotcast-video-") as folder:
        names = [f"slide{index}.jpg" for index in range(len(slides))]
        for name, slide in zip(names, slides, strict=True):
            Path(folder, name).write_bytes(slide)
        if audio is not None:
            check_audio(audio)
            Path(folder, "audio").write_bytes(audio)
        result = run_ffmpeg(ffmpeg_arguments(names, "audio" if audio else None, "video.mp4", video), folder)
        if result.returncode:
            raise PermanentError(
                f"FFmpeg could not make the video: {result.stderr.decode(errors='replace')[-400:].strip()}"
            )
        return Path(folder, "video.mp4").read_bytes()
