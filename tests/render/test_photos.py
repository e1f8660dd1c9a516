import io
import struct
import subprocess
import sys
import zlib

import pytest
import pyvips
from PIL import ExifTags, Image, ImageChops, ImageCms, ImageOps, ImageStat, UnidentifiedImageError

from slotcast.render.fonts import read_font
from slotcast.render.frame import SIZES
from slotcast.render.logos import prepare_logo, read_logo
from slotcast.render.photos import make_crops, prepare_photo, thumbnail
from slotcast.render.slides import Slide, render_slides
from slotcast.render.subject import Subject
from slotcast.schemas.look import Look, SlideLook
from slotcast.support.errors import PermanentError

RED, BLUE, WHITE = (220, 30, 30), (30, 30, 220), (255, 255, 255)


def saved(image, kind, **options):
    output = io.BytesIO()
    image.save(output, kind, **options)
    return output.getvalue()


def red_above_blue(size=(300, 400)):
    image = Image.new("RGB", size, BLUE)
    image.paste(RED, (0, 0, size[0], size[1] // 2))
    return image


def master(data):
    return Image.open(io.BytesIO(prepare_photo(data).jpeg))


def frames(data):
    return [Image.open(io.BytesIO(view.cut().jpeg)) for view in make_crops(prepare_photo(data).jpeg, Subject()).views]


def near(color, within=8):
    return pytest.approx(color, abs=within)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF"])
def test_sideways_photo_with_gps_gives_an_upright_slide_with_no_metadata(kind):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.Base.Make] = "Acme Phone"
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: (1.0, 17.0, 0.0)}
    data = saved(red_above_blue().rotate(90, expand=True), kind, exif=exif.tobytes(), comment="at home")

    photo = prepare_photo(data)
    [jpeg] = render_slides([Slide("", [photo.crops])], Look(), "9:16")

    assert (photo.width, photo.height) == (300, 400)
    for result in (photo.jpeg, jpeg):
        image = Image.open(io.BytesIO(result))
        assert image.getpixel((20, 20)) == near(RED)
        assert image.getpixel((20, image.height - 20)) == near(BLUE)
        assert [marker for marker, _ in image.applist] == ["APP0"]
        assert b"Acme" not in result and b"at home" not in result


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_of_a_large_photo_matches_what_viewers_show(orientation):
    image = red_above_blue((2000, 2600))
    image.paste(WHITE, (0, 0, 1000, 1300))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    data = saved(image, "JPEG", exif=exif)

    shown = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))

    assert (master(data).width > master(data).height) == (shown.width > shown.height)
    for frame in frames(data):
        for x, y in ((9, 9), (-9, 9), (9, -9)):
            assert frame.getpixel((x, y)) == near(shown.getpixel((x, y)))


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize(
    ("ratio", "grid"), [("9:16", "none"), ("9:16", "2x2"), ("3:4", "none"), ("1:1", "none"), ("3:2", "1x2")]
)
def test_slides_show_the_middle_of_a_large_photo_in_full_detail(kind, ratio, grid):
    image = Image.effect_noise((700, 500), 60).resize((2800, 2000), Image.Resampling.NEAREST).convert("RGB")
    photo = prepare_photo(saved(image, kind, quality=95, compress_level=1, comment="at home"))

    slide = Image.open(
        io.BytesIO(render_slides([Slide("", [make_crops(photo.jpeg, Subject())])], Look(grid=grid), ratio)[0])
    )

    size = {"2x2": (540, 960), "1x2": (540, 720), "none": slide.size}[grid]
    assert ImageStat.Stat(ImageChops.difference(slide.crop((0, 0, *size)), ImageOps.fit(image, size))).mean[0] < 12
    assert b"at home" not in photo.jpeg


@pytest.mark.parametrize("ratio", SIZES)
def test_a_master_in_the_first_stored_format_still_shows_the_whole_height(ratio):
    wide = Image.linear_gradient("L").convert("RGB").resize((1920, 1440))
    stored = saved(wide, "MPO", quality=90, append_images=[ImageOps.fit(wide, (1080, 1920))], restart_marker_rows=4)

    slide = Image.open(io.BytesIO(render_slides([Slide("", [stored])], Look(), ratio)[0]))

    assert max(ImageChops.difference(slide, ImageOps.fit(wide, SIZES[ratio])).getextrema()[0]) <= 3


def test_cmyk_jpeg_keeps_its_colours():
    assert master(saved(red_above_blue().convert("CMYK"), "JPEG")).getpixel((9, 9)) == near(RED)


def test_cmyk_jpeg_is_read_through_its_press_profile():
    orange = (200, 120, 60)
    printed = (pyvips.Image.black(64, 64, bands=3) + orange).cast("uchar").copy(interpretation="srgb")
    data = printed.icc_transform("cmyk", input_profile="srgb", black_point_compensation=True).jpegsave_buffer(Q=95)

    assert Image.open(io.BytesIO(data)).convert("RGB").getpixel((9, 9)) != near(orange, 12)
    assert master(data).getpixel((9, 9)) == near(orange, 12)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "HEIF"])
def test_display_p3_becomes_srgb(kind):
    p3 = pyvips.Image.black(1, 1, bands=3).icc_transform("p3", input_profile="srgb").get("icc-profile-data")
    data = saved(Image.new("RGB", (64, 64), (234, 51, 35)), kind, icc_profile=p3, quality=95)  # sRGB's pure red

    assert master(data).getpixel((9, 9)) == near((255, 0, 0), 14)


@pytest.mark.parametrize("profile", [b"nonsense", ImageCms.ImageCmsProfile(ImageCms.createProfile("LAB")).tobytes()])
def test_a_damaged_or_mismatched_profile_is_ignored(profile):
    assert master(saved(red_above_blue(), "JPEG", icc_profile=profile)).getpixel((9, 9)) == near(RED)


@pytest.mark.parametrize(("mode", "kind"), [("RGBA", "PNG"), ("LA", "PNG"), ("P", "PNG"), ("RGBA", "WEBP")])
def test_transparency_goes_onto_white(mode, kind):
    image = Image.new("RGBA", (200, 200))
    image.paste((90, 90, 90, 255), (100, 0, 200, 200))

    result = master(saved(image.convert(mode), kind))

    assert result.getpixel((9, 9)) == near(WHITE)
    assert result.getpixel((-9, 9)) == near((90, 90, 90))


def test_sixteen_bit_pictures_keep_their_tones():
    grey = saved(Image.new("I;16", (64, 64), 128 * 257), "PNG")
    red = (pyvips.Image.black(64, 64, bands=3) + [each * 257 for each in RED]).cast("ushort")

    assert master(grey).getpixel((9, 9)) == near((128, 128, 128))
    assert master(red.copy(interpretation="rgb16").pngsave_buffer(bitdepth=16)).getpixel((9, 9)) == near(RED)


@pytest.mark.parametrize("ratio", SIZES)
def test_shorter_side_is_at_most_1080_in_every_ratio(ratio):
    photo = prepare_photo(saved(red_above_blue((1086, 1448)), "JPEG"))

    image = Image.open(io.BytesIO(render_slides([Slide("Hi", [photo.crops])], Look(), ratio)[0]))

    across, down = map(int, ratio.split(":"))
    assert (image.format, image.mode, image.width, image.height * across) == ("JPEG", "RGB", 1080, 1080 * down)
    assert image.getpixel((0, 0)) == near(RED)
    assert image.getpixel((-1, -1)) == near(BLUE)


@pytest.mark.parametrize(
    ("size", "kept", "views"),
    [
        ((3024, 4032), (1440, 1920), [1440, 1920]),
        ((4032, 3024), (2560, 1920), [810, 1080, 1440, 1920]),
        ((9000, 2000), (8192, 1820), [240, 720, 1080, 1440, 1920]),
        ((1081, 1439), (1081, 1439), [1440, 1920]),
        ((1290, 2796), (1080, 2341), [2341]),
        ((1, 1), (1, 1), [1080, 1440, 1920]),
        ((3000, 1), (3000, 1), [1, 720, 1080, 1440, 1920]),
        ((1, 3000), (1, 3000), [2656, 1920]),
    ],
)
def test_a_master_is_one_jpeg_of_the_whole_photo_and_any_shape_can_be_drawn(size, kept, views):
    photo = prepare_photo(saved(Image.new("RGB", size, RED), "JPEG"))

    assert Image.open(io.BytesIO(photo.jpeg)).size == kept and photo.jpeg.count(b"\xff\xd8") == 1
    assert [view.box.height for view in photo.crops.views] == views
    slides = [Slide("Hi", [photo.crops], own=SlideLook(layout=layout)) for layout in ("photo", "fit", "phone")]
    assert len(render_slides(slides, Look(), "3:2")) == 3


def test_an_avif_whose_transparency_has_no_size_is_read():
    image = Image.new("RGBA", (200, 200))
    image.paste((*BLUE, 255), (100, 0, 200, 200))
    data = bytearray(saved(image, "AVIF"))
    first = data.index(b"ipma") + 12  # each item has two bytes of id, a count, and that many properties
    data[first + 3 + data[first + 2] + 3] = 0  # the second item's first property is its size
    with pytest.raises(UnidentifiedImageError):
        Image.open(io.BytesIO(data))

    result = master(bytes(data))

    assert result.getpixel((9, 9)) == near(WHITE) and result.getpixel((-9, 9)) == near(BLUE)


@pytest.mark.parametrize("size", [(60_000, 60_000), (15_000, 15_000), (40_000, 10)])
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_absurd_sizes_are_refused_from_the_header(size):
    png = saved(Image.new("L", (1, 1)), "PNG")
    header = b"IHDR" + struct.pack(">II", *size) + png[24:29]

    with pytest.raises(PermanentError, match="megapixels"):
        prepare_photo(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF"])
def test_a_file_that_was_cut_short_is_refused(kind):
    data = saved(Image.effect_noise((200, 200), 60).convert("RGB"), kind)

    with pytest.raises(PermanentError, match="cut short"):
        prepare_photo(data[: len(data) * 2 // 3])


@pytest.mark.parametrize("data", [b"", b"\0\0\0\1Bud1", b"<svg/>", saved(red_above_blue(), "EPS")])
def test_other_files_are_refused_by_content(data):
    for check in (prepare_photo, prepare_logo):
        with pytest.raises(PermanentError, match="not a picture"):
            check(data)
    with pytest.raises(PermanentError, match="font cannot be read"):
        read_font(data)


def test_a_logo_is_stored_as_slides_show_it():
    data = saved(red_above_blue((3000, 1500)), "JPEG", comment="at home")

    stored = prepare_logo(data)

    assert Image.open(io.BytesIO(stored)).size == (168, 84) and b"at home" not in stored
    assert read_logo(stored).tobytes() == read_logo(data).tobytes()


def test_malformed_camera_data_does_not_stop_a_picture_or_a_logo():
    entries = struct.pack(">HHIHH", ExifTags.Base.Orientation, 3, 1, 6, 0)
    entries += struct.pack(">HHI4s", ExifTags.Base.XResolution, 2, 4, b"odd")  # text where a number belongs
    exif = b"Exif\0\0MM\0*" + struct.pack(">IH", 8, 2) + entries + bytes(4)
    data = saved(red_above_blue().rotate(90, expand=True), "WEBP", exif=exif)

    assert master(data).getpixel((9, 9)) == near(RED)
    assert read_logo(prepare_logo(data)).size == (63, 84)


def test_an_invisible_logo_is_refused():
    with pytest.raises(PermanentError, match="fully transparent"):
        prepare_logo(saved(Image.new("RGBA", (50, 50)), "PNG"))


def test_thumbnail_keeps_the_shape():
    assert Image.open(io.BytesIO(thumbnail(saved(red_above_blue(), "JPEG"), 150))).size == (150, 200)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize("prepare", ["photos:prepare_photo", "logos:prepare_logo", "attachments:prepare_picture"])
@pytest.mark.slow
def test_a_huge_transparent_png_is_never_copied_at_full_size(tmp_path, prepare):
    path = tmp_path / "huge.png"
    (pyvips.Image.black(9000, 9000, bands=4) + 99).cast("uchar").copy(interpretation="srgb").pngsave(
        path, compression=1
    )
    program = (
        f"import pkgutil; pkgutil.resolve_name('slotcast.render.{prepare}')(open({str(path)!r}, 'rb').read());"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )

    peak_kb = int(subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout)

    assert peak_kb * 1024 < 9000 * 9000 * 4 + (100 << 20)  # the pixels once, and the libraries


def test_running_out_of_memory_is_a_message(monkeypatch):
    def exhausted(*_):
        raise MemoryError

    data = saved(red_above_blue(), "AVIF")
    monkeypatch.setattr(Image.Image, "crop", exhausted)

    with pytest.raises(PermanentError, match="too little memory"):
        prepare_photo(data)
