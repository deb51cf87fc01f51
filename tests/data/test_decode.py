import io
import struct
import sys
import zlib

import numpy as np
import pytest
from data import builders as b
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from trainzoo.data import decode
from trainzoo.data.dataset import UnreadableSample
from trainzoo.data.decode import decode_image

pytestmark = pytest.mark.usefixtures("own_home")

ROWS, COLUMNS = np.mgrid[:32, :48]
PHOTO = np.dstack([ROWS * 7, COLUMNS * 5, 250 - ROWS * 3 - COLUMNS * 2]).astype(np.uint8)
GRAY = PHOTO[:, :, 1]
NOISE = np.random.default_rng(0).integers(0, 256, (33, 47, 3), np.uint8)


def difference(actual, expected):
    assert (actual.dtype, actual.shape, actual.flags.c_contiguous) == (np.uint8, expected.shape, True)
    return np.abs(actual.astype(int) - expected).max()


def orientation(value):
    exif = Image.Exif()
    exif[0x0112] = value
    return exif.tobytes()


@pytest.mark.parametrize(
    ("mode", "format", "options", "tolerance"),
    [
        ("RGB", "JPEG", {"quality": 98, "progressive": True}, 8),
        ("RGB", "JPEG", {"quality": 98, "keep_rgb": True}, 8),
        ("CMYK", "JPEG", {"quality": 98}, 8),
        ("CMYK", "TIFF", {}, 0),
        ("RGBA", "PNG", {}, 0),
        ("RGB", "WEBP", {"lossless": True}, 0),
        ("RGB", "BMP", {}, 0),
        ("RGB", "PPM", {}, 0),
    ],
)
def test_colour_forms(mode, format, options, tolerance):
    content = b.encoded(Image.fromarray(PHOTO).convert(mode), format, **options)
    assert difference(decode_image(content, 3), PHOTO) <= tolerance
    assert (
        difference(decode_image(content, 1), np.asarray(Image.fromarray(PHOTO).convert("L"))[..., None])
        <= tolerance
    )


@pytest.mark.parametrize(
    ("image", "format"),
    [
        (GRAY, "JPEG"),
        (np.dstack([GRAY, np.full_like(GRAY, 255)]), "PNG"),
        (GRAY.astype(np.uint16) * 257, "PNG"),
        (GRAY.astype(np.uint16) * 257, "TIFF"),
        (GRAY.astype(np.float32) / 255, "TIFF"),
    ],
    ids=["8-bit", "alpha", "16-bit png", "16-bit tiff", "float"],
)
def test_gray_forms(image, format):
    for channels in (1, 3):
        decoded = decode_image(b.encoded(image, format), channels)
        assert difference(decoded, np.dstack([GRAY] * channels)) <= (3 if format == "JPEG" else 0)


def png_file(width, height, depth, rows):
    def chunk(kind, content):
        return (
            struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def test_16_bit_colour():
    rows = b"".join(b"\0" + (row.astype(np.uint16) * 257).astype(">u2").tobytes() for row in PHOTO)
    assert difference(decode_image(png_file(48, 32, 16, rows), 3), PHOTO) == 0


@pytest.mark.parametrize("format", ["PNG", "GIF"])
def test_a_palette_and_transparency_over_white(format):
    image = Image.frombytes("P", (2, 1), b"\0\1")
    image.putpalette([200, 10, 30, 0, 90, 0])
    assert decode_image(b.encoded(image, format), 3).tolist() == [[[200, 10, 30], [0, 90, 0]]]
    assert decode_image(b.encoded(image, format, transparency=1), 3).tolist() == [[[200, 10, 30], [255] * 3]]


@pytest.mark.parametrize("subsampling", [0, 1, 2])
def test_the_fast_jpeg_path_gives_pillows_pixels(monkeypatch, subsampling):
    content = b.encoded(NOISE, "JPEG", subsampling=subsampling)
    expected = np.asarray(Image.open(io.BytesIO(content)))
    with monkeypatch.context() as patch:
        patch.delattr(decode, "_decode_with_pillow")
        assert difference(decode_image(content, 3), expected) == 0
    monkeypatch.setattr(decode, "simplejpeg", None)
    assert difference(decode_image(content, 3), expected) == 0


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("value", range(10))
def test_every_orientation_is_made_upright(format, value):
    content = b.encoded(PHOTO, format, exif=orientation(value))
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))))
    assert upright.shape[:2] == ((48, 32) if 5 <= value <= 8 else (32, 48))
    assert difference(decode_image(content, 3), upright) == 0


def test_oddities_that_leave_a_jpegs_pixels_whole():
    plain = b.encoded(PHOTO, "JPEG")
    for content in (
        b.encoded(PHOTO, "JPEG", exif=b"Exif\0\0MM\0*\xff\xff\xff\xff"),
        plain + b"trailing bytes",
        plain.replace(b"\xff\xda", b"stray\xff\xda"),
    ):
        assert difference(decode_image(content, 3), decode_image(plain, 3)) == 0


@pytest.fixture
def heic():
    pytest.importorskip("pillow_heif").register_heif_opener()
    return b.encoded(PHOTO, "HEIF", quality=95, exif=orientation(6))


def test_heic_is_turned_once(heic):
    assert difference(decode_image(heic, 3), np.rot90(PHOTO, -1)) <= 12


def test_heic_without_its_extra_is_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    monkeypatch.setattr(decode, "can_decode_heic", decode.can_decode_heic.__wrapped__)
    head = b"\0\0\0\x18ftypheic\0\0\0\0mif1heic"
    photo = b.write(b.split_folders(tmp_path) / "train" / "ant" / "IMG_1.HEIC", head)
    assert f"{photo} is a HEIC image: install the heic extra" in b.refusal(tmp_path)
    with pytest.raises(UnreadableSample, match="pillow-heif"):
        decode_image(head, 3)


def test_ready_pixels_change_channels():
    assert difference(decode_image(GRAY[..., None], 3), np.dstack([GRAY] * 3)) == 0
    assert difference(decode_image(NOISE, 1), np.asarray(Image.fromarray(NOISE).convert("L"))[..., None]) == 0


def huge_jpeg(side):
    content = b.encoded(PHOTO, "JPEG")
    at = content.index(b"\xff\xc0") + 5
    return content[:at] + struct.pack(">HH", side, side) + content[at + 4 :]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<html>404</html>", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 1 1\n", "not an image"),
        (b.encoded(NOISE, "JPEG")[:-200], "truncated"),
        (b.encoded(NOISE, "JPEG", progressive=True)[:-200], "truncated"),
        (b.encoded(NOISE)[:-200], "truncated"),
        (huge_jpeg(12_000), "limit of 128,000,000 pixels"),
        (png_file(12_000, 12_000, 8, b""), "limit of 128,000,000 pixels"),
        (png_file(60_000, 60_000, 8, b""), "limit of 128,000,000 pixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_image_says_why(content, cause):
    with pytest.raises(UnreadableSample, match=cause):
        decode_image(content, 3)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.sampled_from(["JPEG", "PNG"]), st.dictionaries(st.integers(2, 150), st.integers(0, 255), max_size=3)
)
def test_a_damaged_header_gives_pixels_or_a_cause(format, changes):
    content = bytearray(b.encoded(NOISE, format, exif=orientation(6)))
    for at, value in changes.items():
        content[at] = value
    try:
        assert decode_image(bytes(content), 3).shape[2] == 3
    except UnreadableSample as error:
        assert changes and str(error)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, (24, 16, 1)),
        ({"progressive": True}, (24, 16, 1)),
        ({"icc_profile": bytes(9000)}, (24, 16, 1)),
        ({"exif": orientation(6)}, (16, 24, 6)),
    ],
)
def test_a_jpeg_s_header_gives_its_upright_size(tmp_path, options, expected):
    Image.new("RGB", (24, 16)).save(path := tmp_path / "photo.jpg", **options)
    assert decode.read_header(str(path)) == decode.read_header(path.read_bytes()) == expected


def test_a_header_past_the_limit_still_gives_its_size():
    assert decode.read_header(huge_jpeg(12_000)) == (12_000, 12_000, 1)
