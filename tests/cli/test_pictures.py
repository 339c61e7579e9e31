"""-i with JPEG and PNG files, against Pillow."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from tiny_models import echo

PIXELS = np.random.default_rng(0).integers(0, 256, (37, 53, 4), np.uint8)
RGB = Image.fromarray(PIXELS[..., :3])


def encoded(picture, file_format="PNG", **options):
    file = io.BytesIO()
    picture.save(file, file_format, **options)
    return file.getvalue()


@pytest.fixture
def feed(ulna, save):
    # The file has no suffix, since its format is told from the content.
    return lambda content, shape, dtype, *flags: ulna.run(echo(shape, dtype), [], "-i", save("p", content), *flags)[0]


def largest_difference(a, b):
    assert np.shape(a) == np.shape(b)
    return np.abs(np.asarray(a, int) - np.asarray(b, int)).max()


@pytest.mark.parametrize("height, width", [(37, 53), (8, 9), (36, 52), (100, 120), (5, 200), (1, 1)])
def test_resizing_is_pillows(feed, height, width):
    got = feed(encoded(RGB), [1, height, width, 3], "uint8")[0]
    # Each pass rounds to bytes, and in one call Pillow does not always take the rows first.
    rows = RGB.resize((width, RGB.height), Image.Resampling.BILINEAR)
    want = np.asarray(rows.resize((width, height), Image.Resampling.BILINEAR))
    np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize(
    "shape, want",
    [
        (["n", "h", "w", 3], PIXELS[None, ..., :3]),
        (["n", 3, "h", "w"], PIXELS[None, ..., :3].transpose(0, 3, 1, 2)),
        (["n", "c", "h", "w"], PIXELS[None, ..., :3].transpose(0, 3, 1, 2)),
        (["h", "w", 3], PIXELS[..., :3]),
        ([3, 37, 53], PIXELS[..., :3].transpose(2, 0, 1)),
    ],
)
def test_layout_follows_the_shape(feed, shape, want):
    np.testing.assert_array_equal(feed(encoded(RGB), shape, "uint8"), want, strict=True)


@pytest.mark.parametrize("shape", [[1, 37, 53, 1], [1, 1, 37, 53], [1, 37, 53], ["n", 37, 53]])
def test_one_channel_is_grey(feed, shape):
    # stb weighs the colours in 8 bits and truncates; Pillow uses 16 and rounds.
    assert largest_difference(feed(encoded(RGB), shape, "uint8").squeeze(), RGB.convert("L")) <= 2


@pytest.mark.parametrize("mode", ["L", "LA", "RGBA", "P", "1"])
def test_every_kind_of_png_becomes_rgb(feed, mode):
    picture = Image.fromarray(PIXELS).convert(mode) if "A" in mode else RGB.convert(mode)
    np.testing.assert_array_equal(feed(encoded(picture), ["h", "w", 3], "uint8"), picture.convert("RGB"))


@pytest.mark.parametrize("mode", ["L", "CMYK"])
def test_every_kind_of_jpeg_becomes_rgb(feed, mode):
    content = encoded(RGB.convert(mode), "JPEG", quality=95)
    assert (
        largest_difference(feed(content, ["h", "w", 3], "uint8"), Image.open(io.BytesIO(content)).convert("RGB")) <= 2
    )


def test_a_huge_picture_is_refused_unread(ulna, save):
    content = bytearray(encoded(RGB, "JPEG"))
    sizes = content.index(b"\xff\xc0") + 5
    content[sizes : sizes + 4] = (20000).to_bytes(2, "big") * 2
    assert "20000 x 20000 pixels is past the limit" in ulna.refusal(echo([8, 8, 3]), [], "-i", save("p", content))


def test_sixteen_bits_are_scaled(feed):
    grey = PIXELS[..., 0]
    picture = Image.fromarray(grey.astype(np.uint16) * 257)
    np.testing.assert_array_equal(feed(encoded(picture), [1, 37, 53], "uint8")[0], grey)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_jpeg_is_turned_upright(feed, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = encoded(RGB, "JPEG", exif=exif, quality=95, subsampling=0, progressive=orientation % 2)
    want = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
    # Two decoders may differ by a step in luma and in chroma, and blue takes 1.8 times the chroma.
    assert largest_difference(feed(content, ["h", "w", 3], "uint8"), want) <= 3


@pytest.mark.parametrize(
    "dtype, flags, formula",
    [
        ("int8", [], lambda x: x - 128),
        ("int32", [], lambda x: x),
        ("uint8", ["--mean", "0.5"], lambda x: x),
        ("float32", [], lambda x: x / 255),
        ("float16", ["--mean", "-0.5", "--std", "0.5"], lambda x: (x / 255 + 0.5) / 0.5),
        ("float32", ["--mean", ".1,.2,.3", "--std", "2,3,4"], lambda x: (x / 255 - [0.1, 0.2, 0.3]) / [2, 3, 4]),
    ],
)
def test_values_follow_the_type(feed, dtype, flags, formula):
    want = formula(np.asarray(RGB, float)).astype(dtype)
    np.testing.assert_array_equal(feed(encoded(RGB), [37, 53, 3], dtype, *flags), want, strict=True)


def test_the_choice_is_printed(ulna, save):
    done = ulna("run", save("m", echo([1, 3, 8, 8])), "-i", save("p", encoded(RGB)), "--std", "0.25")
    assert "53 x 37" in done.stderr and "RGB, channels first" in done.stderr and "--mean 0 --std 0.25" in done.stderr


@pytest.mark.parametrize(
    "content, shape, flags, says",
    [
        (encoded(RGB)[:500], [8, 8, 3], [], "cannot decode"),
        (encoded(RGB, "JPEG")[:1000], [8, 8, 3], [], "cannot decode"),
        (encoded(RGB, "JPEG")[:3], [8, 8, 3], [], "cannot decode"),
        (encoded(RGB, "BMP"), [8, 8, 3], [], "not a .npy, JPEG or PNG"),
        (encoded(RGB), [1, 10], [], "not a picture's"),
        (encoded(RGB), [1, 8, 8, 8], [], "1 or 3 channels"),
        (encoded(RGB), [2, 8, 8, 3], [], "takes several"),
        (encoded(RGB), [1, 0, 8, 3], [], "8 x 0 pixels"),
        (encoded(RGB), [1, 8, 8, 1], ["--mean", "1,2,3"], "one channel"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_does_not_fit_is_refused(ulna, save, content, shape, flags, says):
    message = ulna.refusal(echo(shape), [], "-i", save("p", content), *flags)
    assert says in message and message.count("\n") == 1


def png(rows, width, height, depth, colour, interlaced=False, apple=False):
    """For the kinds that Pillow does not write. Apple's has a chunk in front, and no zlib header."""
    packed = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    header = struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, interlaced)
    chunks = [b"IHDR" + header, b"IDAT" + (packed[2:-4] if apple else packed), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in [b"CgBI\x50\0\x20\2"] * apple + chunks
    )


ADAM7 = [(0, 8, 0, 8), (0, 8, 4, 8), (4, 8, 0, 4), (0, 4, 2, 4), (2, 4, 0, 2), (0, 2, 1, 2), (1, 2, 0, 1)]
RARER_PNGS = {
    "16-bit colour": png((PIXELS.astype(int) * 257).astype(">u2"), 53, 37, 16, 6),
    "interlaced": png([row for y, dy, x, dx in ADAM7 for row in PIXELS[y::dy, x::dx]], 53, 37, 8, 6, interlaced=True),
    "Apple's, with blue first": png(PIXELS[..., 2::-1], 53, 37, 8, 2, apple=True),
    "a transparent colour": encoded(RGB, transparency=tuple(PIXELS[0, 0, :3].tolist())),
}


@pytest.mark.parametrize("content", RARER_PNGS.values(), ids=RARER_PNGS)
def test_rarer_pngs_give_the_same_pixels(feed, content):
    np.testing.assert_array_equal(feed(content, ["h", "w", 3], "uint8"), RGB)


@pytest.mark.parametrize("endian", "<>")
def test_the_orientation_is_found_behind_other_metadata(feed, endian):
    exif = Image.Exif()
    exif.endian, exif[0x0112] = endian, 6
    content = encoded(RGB, "JPEG", exif=exif)
    xmp = b"http://ns.adobe.com/xap/1.0/\0".ljust(60000)
    content = content[:2] + 2 * (b"\xff\xe1" + struct.pack(">H", len(xmp) + 2) + xmp) + content[2:]
    assert feed(content, ["h", "w", 3], "uint8").shape == (53, 37, 3)
