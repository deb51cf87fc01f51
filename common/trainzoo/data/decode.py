"""A sample's bytes to upright 8-bit pixels. The content decides the format, never the file's name."""

from __future__ import annotations

import contextlib
import functools
import io
import os
import warnings
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from trainzoo.data import limits
from trainzoo.data.dataset import UnreadableSample

if TYPE_CHECKING:
    from PIL.Image import Image

try:
    import simplejpeg
except ImportError:  # Pillow gives the same pixels, more slowly
    simplejpeg = None

HEIC_REMEDY = "install the heic extra (pip install pillow-heif), or convert to JPEG"
# Pillow knows many more, and hands some of them to other programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "JPEG2000", "AVIF", "HEIF")
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_APP1, START_OF_SCAN = 0xE1, 0xDA
_JPEG_HEADER_BYTES = 4096
_ORIENTATION_TAG = 0x0112
# EXIF orientation -> (swap the axes, then the step down the rows, the step along the columns)
ORIENTATIONS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


def decode_image(sample: bytes | np.ndarray, channels: int) -> np.ndarray:
    """C-contiguous uint8 (height, width, channels), with 1 or 3 channels. Raises UnreadableSample."""
    if isinstance(sample, np.ndarray):
        return _with_channels(sample, channels)
    if not sample:
        raise UnreadableSample("the image is empty")
    if ordinary_jpeg_size(sample):
        with contextlib.suppress(Exception):  # Pillow decodes it, or says what is wrong
            pixels = simplejpeg.decode_jpeg(sample, "RGB" if channels == 3 else "GRAY")
            return rotated(pixels, jpeg_orientation(sample))
    return _decode_with_pillow(sample, channels)


def brightest_of_16_bits(sample: bytes | np.ndarray) -> int:
    """The highest level of an image in 16-bit gray; -1 for any other, and for a damaged one."""
    with contextlib.suppress(Exception), _quiet():  # Pillow's decoders raise many types
        if isinstance(sample, bytes) and (image := open_image(sample)).mode.startswith("I"):
            check_size(*image.size)
            return int(np.asarray(image).max())
    return -1


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """Pillow warns of odd metadata, and of sizes within our own limit."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def is_heic(head: bytes) -> bool:
    return head[4:8] == b"ftyp" and head[8:12] in _HEIC_BRANDS


@functools.lru_cache(maxsize=None)
def can_decode_heic() -> bool:
    try:
        import pillow_heif
    except ImportError:
        return False
    pillow_heif.register_heif_opener()
    return True


@functools.lru_cache(maxsize=None)
def _pillow() -> ModuleType:
    from PIL import Image

    can_decode_heic()
    Image.init()
    return Image


def open_image(source: str | bytes, formats: Sequence[str] = _FORMATS) -> Image:
    file = source if isinstance(source, str) else io.BytesIO(source)
    return _pillow().open(file, formats=[name for name in formats if name in _pillow().OPEN])


def _with_channels(pixels: np.ndarray, channels: int) -> np.ndarray:
    if pixels.shape[2] == channels:
        return np.ascontiguousarray(pixels)
    if channels == 3:
        return np.repeat(pixels, 3, axis=2)
    luma = pixels @ np.array([19595, 38470, 7471], np.uint32)  # ITU-R 601, in 16-bit fixed point
    return ((luma + 0x8000) >> 16).astype(np.uint8)[:, :, None]


def check_size(width: int, height: int) -> None:
    if width * height > limits.IMAGE_PIXELS:
        raise UnreadableSample(f"{width} x {height} is past the limit of {limits.IMAGE_PIXELS:,} pixels")


def ordinary_jpeg_size(data: bytes) -> tuple[int, int] | None:
    """The height and width as stored, if simplejpeg can decode it: not a JPEG that is CMYK or irregular."""
    if simplejpeg is None or not data.startswith(b"\xff\xd8\xff"):
        return None
    try:
        height, width, colorspace, _ = simplejpeg.decode_jpeg_header(data)
    except Exception:
        return None
    check_size(width, height)
    return (height, width) if colorspace in ("YCbCr", "Gray") else None


def segments(jpeg: bytes) -> Iterator[tuple[int, int]]:
    """The marker and the place of each, as far as they follow one another."""
    at = 2
    while at + 3 < len(jpeg) and jpeg[at] == 0xFF and jpeg[at + 1] != 0xFF:
        yield jpeg[at + 1], at
        at += 2 + (jpeg[at + 2] << 8 | jpeg[at + 3])


def _is_plainly_upright(jpeg: bytes) -> bool:
    """Whether its pixels begin before any segment that could hold an orientation."""
    markers = (marker for marker, _ in segments(jpeg) if marker in (_APP1, START_OF_SCAN))
    return next(markers, _APP1) != _APP1


def jpeg_orientation(jpeg: bytes) -> int:
    if _is_plainly_upright(jpeg):
        return 1
    with _quiet():
        return orientation_of(open_image(jpeg))


def orientation_of(image: Image) -> int:
    """From the metadata that has been read so far: a PNG's own method would decode it, to look further."""
    try:
        orientation = _pillow().Image.getexif(image).get(_ORIENTATION_TAG, 1)
        return int(orientation) if orientation in ORIENTATIONS else 1
    except Exception:  # damaged metadata does not spoil the pixels
        return 1


def swaps_sides(orientation: Any) -> Any:
    return orientation > 4


def rotated(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation not in ORIENTATIONS:
        return pixels
    swap, row_step, column_step = ORIENTATIONS[orientation]
    return np.ascontiguousarray((pixels.swapaxes(0, 1) if swap else pixels)[::row_step, ::column_step])


def _upright_jpeg_size(source: str | bytes) -> tuple[int, int] | None:
    """Where the first bytes tell, which takes a fraction of Pillow's time."""
    with contextlib.suppress(OSError, UnreadableSample):
        with open(source, "rb", buffering=0) if isinstance(source, str) else io.BytesIO(source) as file:
            head = file.read(_JPEG_HEADER_BYTES)
        return ordinary_jpeg_size(head) if _is_plainly_upright(head) else None
    return None


def read_header(source: str | bytes) -> tuple[int, int, int]:
    """Of a file or its content: the upright width and height, and the orientation. Raises UnreadableSample."""
    if isinstance(source, str) and not os.path.isfile(source):  # a pipe must not hang the run
        raise UnreadableSample("not a file")
    if size := _upright_jpeg_size(source):
        return size[1], size[0], 1
    try:
        with _quiet(), open_image(source) as image:
            if image.format == "TIFF" and orientation_of(image) != 1:
                image.load()  # Pillow rotates these itself, and its releases differ in when
            orientation = orientation_of(image)
            width, height = image.size[:: -1 if swaps_sides(orientation) else 1]
            return width, height, orientation
    except Exception as error:
        raise UnreadableSample(f"the image is damaged: {error}") from None


def _decode_with_pillow(data: bytes, channels: int) -> np.ndarray:
    try:
        with _quiet():
            image = open_image(data)
            check_size(*image.size)
            image.load()
            return rotated(_with_channels(_eight_bit_pixels(image), channels), orientation_of(image))
    except (UnreadableSample, MemoryError):
        raise
    except _pillow().DecompressionBombError:
        raise UnreadableSample(f"the image is past the limit of {limits.IMAGE_PIXELS:,} pixels") from None
    except _pillow().UnidentifiedImageError:
        if is_heic(data) and not can_decode_heic():
            raise UnreadableSample(f"this is a HEIC image: {HEIC_REMEDY}") from None
        raise UnreadableSample("not an image of a known format, or its header is damaged") from None
    except Exception as error:  # Pillow's decoders raise many types
        raise UnreadableSample(f"the image is damaged: {error}") from None


def _eight_bit_pixels(image: Image) -> np.ndarray:
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16-bit gray to white
        return (np.asarray(image).clip(0, 0xFFFF) >> 8).astype(np.uint8)[:, :, None]
    if image.mode == "F":
        values = np.nan_to_num(np.asarray(image))
        scale = 255 if values.max() <= 1 else 1
        return (values * scale).clip(0, 255).round().astype(np.uint8)[:, :, None]
    if image.mode in ("RGBA", "LA", "PA") or "transparency" in image.info:
        image = _pillow().alpha_composite(_pillow().new("RGBA", image.size, "white"), image.convert("RGBA"))
    if image.mode == "L":
        return np.array(image)[:, :, None]
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))
