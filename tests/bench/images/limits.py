"""Prints the cost and the outcome of extreme inputs, under the encoder's usual limits on time and memory.

The largest allowed images should come out as done. The last two inputs are small files that would decode to
something huge, and should be refused. This only reports: it is for the reader to compare the outcomes.
"""

import struct
from pathlib import Path

import pictures
from PIL import Image
from usage import BUILD, measure_with_children, row, table

FIFTY_MEGAPIXELS = (8192, 6144)


def limits(photos: list[Path], scratch: Path) -> None:
    table("At the limits", "Input", "Outputs", "CPU, s", "Peak MB, both processes", "Outcome")
    photo = fifty_megapixels(pictures.camera_sized(photos))
    jpeg = scratch / "50mp.jpg"
    photo.save(jpeg, quality=95)
    for extension in ("webp", "jpeg", "png", "avif"):
        for quality in (80,) if extension == "png" else (80, "auto"):
            report("50 MP JPEG", jpeg, [f"format={extension},quality={quality}"])
    widths = (3840, 2560, 2048, 1920, 1600, 1280, 1024, 800)
    variants = [f"format=avif,quality=auto,width={width}" for width in widths]
    report(
        "50 MP JPEG", jpeg, ["preset=original", *variants], "WebP, and eight AVIFs of 800 to 3840 px at auto"
    )
    report("50 MP JPEG", jpeg, ["format=png"] * 9, "nine PNGs at full size")
    report("50 MP JPEG", jpeg, ["format=avif,quality=auto"] * 9, "nine AVIFs at full size at auto")

    translucent = photo.crop((0, 0, 8000, 6000))
    translucent.putalpha(Image.radial_gradient("L").resize(translucent.size))
    translucent.save(scratch / "alpha.png", compress_level=1)
    for extension in ("avif", "webp"):
        report("48 MP PNG with alpha", scratch / "alpha.png", [f"format={extension},quality=auto"])

    largest = Image.new("RGB", (16_320, 12_240))
    for nth in range(4):
        largest.paste(photo, (nth % 2 * photo.width, nth // 2 * photo.height))
    largest.save(scratch / "200mp.jpg", quality=92)
    report("200 MP JPEG", scratch / "200mp.jpg", ["preset=medium"])

    photo.crop((0, 0, 7100, 4730)).save(scratch / "100mb.tif")
    presets = [f"preset={name}" for name in ("original", "large", "medium", "thumbnail")]
    report("101 MB TIFF", scratch / "100mb.tif", presets, "the four presets")

    frames = [
        photo.crop((3 * nth, 2000, 3 * nth + 480, 2270)).quantize(method=Image.Quantize.FASTOCTREE)
        for nth in range(300)
    ]
    frames[0].save(scratch / "film.gif", save_all=True, append_images=frames[1:], duration=40)
    report("GIF, 300 frames of 480 x 270", scratch / "film.gif", ["format=webp"])

    Image.new("1", (16_000, 16_000)).save(scratch / "bomb.png")
    report("PNG, 16000 x 16000", scratch / "bomb.png", ["format=webp"])
    screen, dot = (
        struct.pack("<6s2H3B6x", b"GIF89a", 100, 100, 0x80, 0, 0),
        b",\0\0\0\0\1\0\1\0\0\2\2\x44\1\0",
    )
    (scratch / "bomb.gif").write_bytes(screen + dot * 100_000 + b";")
    report("GIF, 100,000 frames", scratch / "bomb.gif", ["format=webp"])


def fifty_megapixels(photos: list[Path]) -> Image.Image:
    """Tiles parts of the photos at their own scale. One enlarged photo would be too smooth, and easy to encode."""
    sheet = Image.new("RGB", FIFTY_MEGAPIXELS)
    for nth in range(16):
        photo = pictures.upright(photos[nth % len(photos)])
        left, top = (photo.width - 2048) // 2, (photo.height - 1536) // 2
        sheet.paste(photo.crop((left, top, left + 2048, top + 1536)), (nth % 4 * 2048, nth // 4 * 1536))
    return sheet


def report(name: str, source: Path, outputs: list[str], description: str = "") -> None:
    run = measure_with_children(BUILD / "examples/variants", source, *outputs)
    outcome = "done" if run.status == 0 else run.stdout.strip()
    row(name, description or outputs[0], f"{run.cpu:.1f}", f"{run.megabytes:.0f}", outcome)
