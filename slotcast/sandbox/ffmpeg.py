"""Runs a Rendi command on this machine, letting it touch nothing but the files that it was given."""

import re
import shlex
import shutil
from collections.abc import Mapping

from slotcast.sandbox.wire import Refusal, require


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Lists of what is known to be harmless, since many options and filters take a path or a URL.
FLAGS = _names("-y -an -vn -sn -dn -shortest -hide_banner -nostdin -nostats -bitexact")
OPTIONS = _names(
    "-loop -stream_loop -t -ss -to -r -framerate -map -map_metadata -c -vcodec -acodec -b -ar -ac -pix_fmt -preset "
    "-tune -crf -qp -g -bf -refs -keyint_min -sc_threshold -profile -level -maxrate -bufsize -movflags -threads "
    "-filter_complex_threads -frames -fps_mode -vsync -loglevel -v -colorspace -color_primaries -color_trc "
    "-color_range -force_key_frames -video_track_timescale -sws_flags -fflags -flags -map_chapters "
    "-format_whitelist"  # harmless only because READ_ONLY_MEDIA follows it, and the last one counts
)
GRAPHS = _names("-filter_complex -filter -vf -af")
FILTERS = _names(
    "scale crop pad format setsar setdar fps concat xfade fade trim setpts settb loop tpad split overlay null select "
    "blend zoompan setparams colorspace atrim asetpts afade apad aloop aresample aformat volume anull anullsrc"
)
X264_SETTING = r"(?!stats|dump|cqmfile|opencl)[a-z0-9_-]+=[\w.,-]+"
READ_ONLY_MEDIA = [
    *("-protocol_whitelist", "file"),
    *("-format_whitelist", "image2,jpeg_pipe,png_pipe,mp3,wav,aac,flac,ogg,mov"),  # no playlists: they name files
]


def program() -> str:
    if found := shutil.which("ffmpeg"):
        return found
    try:
        import imageio_ffmpeg
    except ImportError:
        raise Refusal("The sandbox needs FFmpeg: put it on PATH, or install slotcast[video]") from None
    return str(imageio_ffmpeg.get_ffmpeg_exe())


def arguments(command: str, inputs: Mapping[str, str], outputs: Mapping[str, str]) -> list[str]:
    """`inputs` and `outputs` give the file name for each `{{alias}}`."""
    try:
        words = iter(shlex.split(command))
    except ValueError:
        raise Refusal("ffmpeg_command has an unclosed quote") from None
    result = ["-nostdin", "-loglevel", "error"]
    for word in words:
        option = word.partition(":")[0]
        if word in outputs or word in FLAGS:
            result.append(outputs.get(word, word))
            continue
        value = next(words, "")
        if word == "-i":
            require(value in inputs, "-i takes only an {{in_...}} alias from input_files")
            result += [*READ_ONLY_MEDIA, word, inputs[value]]
            continue
        if option in GRAPHS:
            _check_graph(value)
        elif option == "-x264-params":
            require(all(re.fullmatch(X264_SETTING, part) for part in value.split(":")), "unknown x264 setting")
        else:
            require(option in OPTIONS or (word, value) == ("-f", "mp4"), f"the sandbox does not run {word}")
        result += [word, value]
    require(all(name in result for name in outputs.values()), "ffmpeg_command must write every output")
    return result


def _check_graph(graph: str) -> None:
    require(not re.search(r"[=:][\s'\\]*/", graph), "a filter may not name a file")
    # Labels go; quoted and escaped text is masked, so that its commas do not split the graph.
    bare = re.sub(r"\[[^\]]*\]|'[^']*'|\\.", lambda piece: "" if piece[0][0] == "[" else "?", graph)
    for step in re.split("[,;]", bare):
        name = step.partition("=")[0].strip()
        require(name in FILTERS, f"the sandbox does not run the filter {name!r}")
