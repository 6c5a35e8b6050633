"""Prints the cost and the outcome of extreme inputs, under the encoder's usual limits on time and memory.

The largest allowed images should come out as done. The last two inputs are small files that would decode to
something huge, and should be refused. This only reports: it is for the reader to compare the outcomes.
"""

import json
import struct
from pathlib import Path

import pictures
from PIL import Image
from usage import BUILD, compress, measure, row, table

FIFTY_MEGAPIXELS = (8160, 6120)


def limits(photos: list[Path], scratch: Path) -> None:
    table("At the limits", "Input", "Output", "CPU, s", "Peak MB", "Outcome")
    photo = fifty_megapixels(pictures.camera_sized(photos))
    photo.save(scratch / "50mp.jpg", quality=95)
    for extension in ("webp", "jpeg", "png", "avif"):
        for quality in (80,) if extension == "png" else (80, "auto"):
            report("50 MP JPEG", scratch / "50mp.jpg", scratch / f"out.{extension}", quality=quality)

    tiff = scratch / "100mb.tif"
    photo.crop((0, 0, 7100, 4730)).save(tiff)
    presets = [f"preset={name}" for name in ("original", "large", "medium", "thumbnail")]
    run = measure(BUILD / "examples/variants", tiff, *presets)
    row(
        f"{tiff.stat().st_size / 1e6:.0f} MB TIFF",
        "the four presets",
        f"{run.cpu:.2f}",
        f"{run.megabytes:.0f}",
        "done",
    )

    frames = [
        photo.crop((3 * nth, 2000, 3 * nth + 480, 2270)).quantize(method=Image.Quantize.FASTOCTREE)
        for nth in range(300)
    ]
    frames[0].save(scratch / "film.gif", save_all=True, append_images=frames[1:], duration=40)
    report("GIF, 300 frames of 480 x 270", scratch / "film.gif", scratch / "out.webp", quality=80)

    Image.new("1", (16_000, 16_000)).save(scratch / "bomb.png")
    report("PNG, 16000 x 16000", scratch / "bomb.png", scratch / "out.webp", quality=80)
    screen, dot = (
        struct.pack("<6s2H3B6x", b"GIF89a", 100, 100, 0x80, 0, 0),
        b",\0\0\0\0\1\0\1\0\0\2\2\x44\1\0",
    )
    (scratch / "bomb.gif").write_bytes(screen + dot * 100_000 + b";")
    report("GIF, 100,000 frames", scratch / "bomb.gif", scratch / "out.webp", quality=80)


def fifty_megapixels(photos: list[Path]) -> Image.Image:
    """Tiles parts of the photos at their own scale. One enlarged photo would be too smooth, and easy to encode."""
    sheet = Image.new("RGB", FIFTY_MEGAPIXELS)
    for nth in range(16):
        photo = pictures.upright(photos[nth % len(photos)])
        left, top = (photo.width - 2040) // 2, (photo.height - 1530) // 2
        sheet.paste(photo.crop((left, top, left + 2040, top + 1530)), (nth % 4 * 2040, nth // 4 * 1530))
    return sheet


def report(name: str, source: Path, output: Path, quality: int | str) -> None:
    run = measure(*compress(source, output, quality=quality), check=False)
    outcome = json.loads(run.stdout).get("error_code", "done") if run.stdout else run.stderr.strip()
    row(name, f"{output.suffix[1:]}, quality {quality}", f"{run.cpu:.2f}", f"{run.megabytes:.0f}", outcome)
