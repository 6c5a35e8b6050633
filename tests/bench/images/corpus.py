"""Checks `imgpress compress` against a folder of real files: ./run corpus FOLDER.

FOLDER/manifest.tsv has a row for each file, with these columns: path, format, width and height (once turned upright),
frames, alpha (0 or 1), expect (done, failed or either) and reference (a small sRGB PNG of the first frame, or empty).
Pillow reads the outputs, so that imgpress's own decoders do not judge its encoders.
"""

import csv
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from usage import compress, measure

LARGEST_WEBP_SIDE = 16_383
# How far an output's pixels may be from the reference on average, on a scale of 0 to 255. It is low enough to catch
# a decoder that ignores a wide-gamut colour profile.
TOLERANCE = 3.0
LOSSY_TOLERANCE = 8.0


def faults(folder: Path, entry: dict[str, str], output: Path) -> Iterator[str]:
    source = folder / entry["path"]
    run = measure(*compress(source, output), check=False)
    if not run.stdout:
        yield f"crashed: {run.stderr.strip()}"
    elif run.status != 0:
        if entry["expect"] == "done":
            yield json.loads(run.stdout)["error"]
    elif entry["expect"] == "failed":
        yield "was not refused"
    else:
        with Image.open(output) as picture:
            yield from shape_faults(entry, picture, json.loads(run.stdout))
            if kept := {"exif", "xmp", "icc_profile", "comment"} & {
                key for key, value in picture.info.items() if value
            }:
                yield f"keeps {', '.join(kept)}"
            tolerance = TOLERANCE if picture.format == "PNG" else LOSSY_TOLERANCE
            if entry["reference"] and (error := distance(picture, folder / entry["reference"])) > tolerance:
                yield f"is {error:.1f} levels from its reference"
        if entry["format"] == output.suffix[1:] and has_grown(source, output):
            yield "grew"


def has_grown(source: Path, output: Path) -> bool:
    """An output may be larger than its source only if the source's own data cannot be kept."""
    if output.stat().st_size <= source.stat().st_size:
        return False
    kept = output.with_stem("kept")
    measure(*compress(source, kept, quality="keep"))
    return kept.stat().st_size < output.stat().st_size


def shape_faults(entry: dict[str, str], picture: Image.Image, result: dict[str, object]) -> Iterator[str]:
    is_webp = picture.format == "WEBP"
    sides = int(entry["width"]), int(entry["height"])
    scale = min(1.0, LARGEST_WEBP_SIDE / max(sides)) if is_webp else 1.0
    expected = (*(round(side * scale) for side in sides), int(entry["frames"]) if is_webp else 1)
    found = (*picture.size, getattr(picture, "n_frames", 1))
    if not expected == found == (result["width"], result["height"], result["frames"]):
        yield f"has width, height and frames {found}, not {expected}, and reports {result}"
    has_alpha = bool(np.asarray(picture.convert("RGBA"))[..., 3].min() < 255)
    if has_alpha != (entry["alpha"] == "1" and picture.format != "JPEG"):
        yield "gained alpha" if has_alpha else "lost its alpha"


def distance(picture: Image.Image, reference_path: Path) -> float:
    def over_white(image: Image.Image) -> Image.Image:
        # Pillow converts 16-bit grey by clipping values above 255, so they are scaled down here first.
        if image.mode == "I;16":
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert(
            "RGB"
        )

    with Image.open(reference_path) as reference:
        small = over_white(picture).resize(reference.size, Image.Resampling.LANCZOS)
        # Lossy formats store colour at half the resolution, which changes a tiny picture's pixels but not how it
        # looks. So their outputs are compared in blocks of 8 by 8 pixels.
        coarseness = 1 if picture.format == "PNG" else 8
        found, expected = (
            np.asarray(image.reduce(coarseness), float) for image in (small, over_white(reference))
        )
        return float(np.abs(found - expected).mean())


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit("Usage: run corpus FOLDER [FORMAT...]; the formats are png and webp unless named.")
    folder, formats = Path(sys.argv[1]), sys.argv[2:] or ["png", "webp"]
    with (folder / "manifest.tsv").open(encoding="utf-8-sig", newline="") as manifest:
        entries = list(csv.DictReader(manifest, delimiter="\t"))
    if not entries:
        sys.exit(f"{folder}/manifest.tsv lists no file.")
    passed = 0
    with tempfile.TemporaryDirectory() as scratch:
        for entry in entries:
            found = [
                f"as {name} {fault}"
                for name in formats
                for fault in faults(folder, entry, Path(scratch, f"out.{name}"))
            ]
            passed += not found
            for fault in found:
                print(entry["path"], fault, flush=True)
    print(f"{passed} of {len(entries)}")
    sys.exit(passed < len(entries))


if __name__ == "__main__":
    main()
