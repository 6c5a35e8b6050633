"""Compares HEIC to `medium` with libheif and libde265, through pillow-heif."""

import os
import time
from pathlib import Path
from statistics import geometric_mean, mean

import pictures
import pillow_heif
from comparison import RUNS, with_range
from PIL import Image
from usage import compress, measure, row, table, target

CPU_TARGET = 0.6


def heic(photos: list[Path], scratch: Path) -> None:
    pillow_heif.register_heif_opener(decode_threads=1)
    sources, seconds, ratios, gains = as_heic(photos, scratch), [], [], []
    ours, theirs = scratch / "ours.webp", scratch / "theirs.webp"
    for source in sources:
        runs = [
            (measure(*compress(source, ours, preset="medium")).cpu, run_libheif(source, theirs, ours))
            for _ in range(RUNS)
        ]
        our_seconds, their_seconds = map(min, zip(*runs, strict=True))
        seconds.append(our_seconds)
        ratios.append(our_seconds / their_seconds)
        original = pictures.upright(source)
        gains.append(pictures.score(original, ours) - pictures.score(original, theirs))
    title = f"HEIC to `medium` / libheif {pillow_heif.libheif_version()}: {len(sources)} photos, best of {RUNS} runs"
    table(title, "Our CPU, ms", "CPU", "Score")
    row(f"{geometric_mean(seconds) * 1000:.0f}", with_range(ratios), f"{mean(gains):+.1f}")
    is_met = geometric_mean(ratios) <= CPU_TARGET
    target("CPU against libheif: HEIC to `medium`", with_range(ratios), CPU_TARGET, is_met)


def as_heic(photos: list[Path], scratch: Path) -> list[Path]:
    """If no HEICs are given, the camera's photos are coded as a phone codes them, in tiles of 512 px."""
    if folder := os.environ.get("HEIC_PHOTOS"):
        return sorted(Path(folder).glob("*.[hH][eE][iI][cCfF]"))
    paths = []
    for nth, photo in enumerate(pictures.camera_sized(photos)):
        paths.append(scratch / f"photo-{nth}.heic")
        pictures.upright(photo).save(paths[-1], quality=55, tile_size=512, enc_params={"preset": "superfast"})
    return paths


def run_libheif(source: Path, output: Path, like: Path) -> float:
    """Makes a WebP of the same size as `like`, and returns the CPU seconds of that."""
    with Image.open(like) as example:
        size = example.size
    started = time.process_time()
    with Image.open(source) as picture:
        picture.resize(size, Image.Resampling.LANCZOS, reducing_gap=2).save(output, quality=80)
    return time.process_time() - started
