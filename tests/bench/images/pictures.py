"""The benchmark's photos, their lossless references, and scores against those."""

import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageOps
from usage import BUILD


def photos(scratch: Path) -> list[Path]:
    folder = os.environ.get("PHOTOS")
    if not folder:
        print("PHOTOS is not set: these figures are of a drawn picture, and only show that everything runs.")
        drawn(3264, 2448).save(scratch / "drawn.jpg", quality=92)
        return [scratch / "drawn.jpg"]
    found = sorted(path for path in Path(folder).iterdir() if path.suffix.lower() in (".jpg", ".jpeg"))
    return found or sys.exit(f"{folder} holds no JPEG files.")


def camera_sized(paths: list[Path]) -> list[Path]:
    def megapixels(path: Path) -> float:
        with Image.open(path) as image:
            return image.width * image.height / 1e6

    return [path for path in paths if 6 <= megapixels(path) <= 20] or sys.exit("No photo has 6 to 20 MP.")


def lossless(camera: list[Path], scratch: Path) -> list[Path]:
    """Photos without a JPEG's artefacts. If none are given, the camera's are scaled down until theirs are gone."""
    if folder := os.environ.get("LOSSLESS_PHOTOS"):
        return sorted(Path(folder).glob("*.png")) or sys.exit(f"{folder} holds no PNG files.")
    paths = [scratch / f"lossless-{nth}.png" for nth in range(len(camera))]
    for photo, path in zip(camera, paths, strict=True):
        ImageOps.contain(upright(photo), (640, 640), Image.Resampling.LANCZOS).save(path)
    return paths


def drawn(width: int, height: int) -> Image.Image:
    """Draws a stand-in for a photo: noise at several scales, fainter as it gets finer, as in a landscape."""
    rng = np.random.default_rng(1)
    picture = Image.new("RGB", (width, height), "grey")
    for cell, weight in ((512, 0.8), (64, 0.25), (8, 0.12), (2, 0.06)):
        noise = Image.fromarray(rng.integers(0, 256, (height // cell, width // cell, 3), np.uint8))
        picture = Image.blend(picture, noise.resize(picture.size, Image.Resampling.BICUBIC), weight)
    return picture


def upright(photo: Path) -> Image.Image:
    """Decodes the photo, turns it upright and converts it to sRGB, as the reference to score outputs against.

    Pillow does this, so that the reference favours neither imgpress nor sharp.
    """
    with Image.open(photo) as stored:
        picture = ImageOps.exif_transpose(stored)
    if icc := picture.info.get("icc_profile"):
        srgb = ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(picture, io.BytesIO(icc), srgb, outputMode="RGB") or picture
    return picture.convert("RGB")


def score(original: Image.Image, output: Path) -> float:
    """SSIMULACRA2 against `original`, scaled to the output's size."""
    with Image.open(output) as decoded:
        return ssimulacra2(original.resize(decoded.size, Image.Resampling.LANCZOS), decoded.convert("RGB"))


def butteraugli(original: Image.Image, output: Path) -> float:
    """The 3-norm of Butteraugli's distances. It guards against a gain that only SSIMULACRA2 sees."""
    reference, distorted = output.with_name("reference.ppm"), output.with_name("distorted.ppm")
    with Image.open(output) as decoded:
        original.resize(decoded.size, Image.Resampling.LANCZOS).save(reference)
        decoded.convert("RGB").save(distorted)
    done = subprocess.run(["butteraugli_main", reference, distorted], capture_output=True, check=True)
    return float(done.stdout.split()[-1])


def ssimulacra2(reference: Image.Image, distorted: Image.Image) -> float:
    pixels = reference.tobytes() + distorted.tobytes()
    command = [str(BUILD / "examples/score"), *map(str, reference.size)]
    return float(subprocess.run(command, input=pixels, capture_output=True, check=True).stdout)
