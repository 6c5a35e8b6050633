"""Measures the perceptual hash: ./run similar FOLDER...

Each folder holds JPEG or PNG pictures, all different. Pillow alters them, and the real pipeline hashes them. A copy is
found only if it is near enough and the index would offer it. SEED and COUNT change the drawn look-alikes.
"""

import io
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from random import Random
from statistics import mean, median

import lookalikes
from pictures import upright
from PIL import Image, ImageEnhance, ImageOps
from usage import BUILD, row, table

Alteration = Callable[[Image.Image], Image.Image]


@dataclass(frozen=True)
class Hash:
    bits: int
    index_keys: frozenset[int]
    probe_keys: frozenset[int]
    max_distance: int

    def distance(self, other: "Hash") -> int:
        return (self.bits ^ other.bits).bit_count()

    def matches(self, other: "Hash") -> bool:
        return self.distance(other) <= self.max_distance

    def offers(self, other: "Hash") -> bool:
        return not self.probe_keys.isdisjoint(other.index_keys)


def hash_of(picture: Image.Image, options: str = "") -> Hash | None:
    with tempfile.NamedTemporaryFile(suffix=".bmp") as file:
        picture.save(file.name)
        command = [str(BUILD / "examples/hash"), f"format=jpeg{options}", file.name]
        found = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    if not found:
        return None
    index_keys, probe_keys = frozenset(found["index_keys"]), frozenset(found["probe_keys"])
    return Hash(int(found["hex"], 16), index_keys, probe_keys, found["max_distance"])


def hashes(
    pictures: Iterable[Image.Image], alter: Alteration = Image.Image.copy, options: str = ""
) -> list[Hash | None]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda picture: hash_of(alter(picture), options), pictures))


def resized(side: int, method: Image.Resampling = Image.Resampling.LANCZOS) -> Alteration:
    return lambda picture: ImageOps.contain(picture, (side, side), method)


def recompressed(name: str, quality: int) -> Alteration:
    def alter(picture: Image.Image) -> Image.Image:
        file = io.BytesIO()
        picture.save(file, name, quality=quality, method=2)
        return Image.open(file).convert("RGB")

    return alter


def brightened(gain: float) -> Alteration:
    return lambda picture: ImageEnhance.Brightness(picture).enhance(gain)


def with_border(part: float) -> Alteration:
    """A negative part crops."""
    return lambda picture: ImageOps.expand(
        picture, (round(picture.width * part), round(picture.height * part))
    )


def captioned(picture: Image.Image, seed: int = 0) -> Image.Image:
    picture, size = picture.copy(), picture.width // 16
    lookalikes.write(
        picture, (size, picture.height - 2 * size), lookalikes.text(Random(seed), 24), size, "white"
    )
    return picture


PROMISED: dict[str, Alteration] = {
    "200 px": resized(200),
    "200 px, bilinear": resized(200, Image.Resampling.BILINEAR),
    "400 px": resized(400),
    "1.5 times the size": lambda picture: ImageOps.scale(picture, 1.5),
    **{
        f"{name} {quality}": recompressed(name, quality)
        for name in ("JPEG", "WebP")
        for quality in (30, 60, 90)
    },
    **{f"brightness {gain - 1:+.0%}": brightened(gain) for gain in (0.7, 0.85, 1.15, 1.3)},
    "300 px, +15%, JPEG 50": lambda picture: recompressed("JPEG", 50)(
        brightened(1.15)(resized(300)(picture))
    ),
}
OTHERS: dict[str, Alteration] = {
    "200 px, JPEG 30": lambda picture: recompressed("JPEG", 30)(resized(200)(picture)),
    "100 px": resized(100),
    "grey": ImageOps.grayscale,
    "a caption": captioned,
    "1% cropped from each side": with_border(-0.01),
    "5% cropped from each side": with_border(-0.05),
    "a border of 5%": with_border(0.05),
    "mirrored": ImageOps.mirror,
    "turned by 2 degrees": lambda picture: picture.rotate(2, Image.Resampling.BILINEAR),
    "turned by 90 degrees": lambda picture: picture.transpose(Image.Transpose.ROTATE_90),
}


def recall(name: str, originals: dict[str, list[Hash | None]], copies: dict[str, list[Hash | None]]) -> None:
    cells, distances, unoffered = [], [], 0
    for folder in originals:
        pairs = [(a, b) for a, b in zip(originals[folder], copies[folder], strict=True) if a and b]
        offered = [b.offers(a) for a, b in pairs if b.matches(a)]
        cells.append(f"{sum(offered)} of {len(originals[folder])}")
        unoffered += offered.count(False)
        distances += [a.distance(b) for a, b in pairs]
    row(name, *cells, f"{median(distances or [0]):.0f}", max(distances, default=""), unoffered)


def strangers(name: str, pictures: list[list[Hash | None]]) -> None:
    """Each picture is a list of the hashes of its versions, and two pictures are as near as their nearest versions."""
    hashed = [kept for versions in pictures if (kept := [one for one in versions if one])]
    nearest = [min(a.distance(b) for a in one for b in other) for one, other in combinations(hashed, 2)]
    matches = sum(distance <= hashed[0][0].max_distance for distance in nearest)
    row(name, len(pictures), len(pictures) - len(hashed), len(nearest), min(nearest, default=""), matches)


def main() -> None:
    folders = {
        folder.name: [
            upright(path) for path in sorted(folder.iterdir()) if path.suffix in (".jpg", ".jpeg", ".png")
        ]
        for folder in map(Path, sys.argv[1:])
    }
    if not folders or not all(folders.values()):
        sys.exit("Usage: run similar FOLDER...; each folder must hold JPEG or PNG files.")

    def of_all(alter: Alteration = Image.Image.copy, options: str = "") -> dict[str, list[Hash | None]]:
        return {name: hashes(pictures, alter, options) for name, pictures in folders.items()}

    originals, headings = (
        of_all(),
        ("Alteration", *folders, "Median distance", "Largest", "Lost by the index"),
    )
    table("Copies that are found", *headings)
    copies = {name: of_all(alter) for name, alter in PROMISED.items()}
    copies["a job with width=200"] = of_all(options=",width=200")
    for name, found in copies.items():
        recall(name, originals, found)
    every_copy = {name: [one for found in copies.values() for one in found[name]] for name in folders}
    recall("all", {name: found * len(copies) for name, found in originals.items()}, every_copy)

    table("Alterations that the hash is not meant to withstand", *headings)
    for name, alter in OTHERS.items():
        recall(name, originals, of_all(alter))

    table("Different pictures", "Kind", "Pictures", "Without a hash", "Pairs", "Smallest distance", "Matches")
    for name in folders:
        strangers(name, [[one] for one in originals[name]])
    versions = [
        [original, *(found[name][nth] for found in copies.values())]
        for name in folders
        for nth, original in enumerate(originals[name])
    ]
    strangers("all folders, with their copies", versions)
    count, seed = int(os.environ.get("COUNT", "60")), int(os.environ.get("SEED", "1"))
    drawn: list[Hash | None] = []
    for family in lookalikes.FAMILIES:
        found_in_family = hashes(lookalikes.draw_family(family, count, seed))
        strangers(family.__name__.replace("_", " "), [[one] for one in found_in_family])
        drawn += found_in_family
    real = [one for found in originals.values() for one in found if one]
    strangers("all folders and drawings", [[one] for one in (*real, *drawn)])
    numbered = hashes(lookalikes.draw_family(lookalikes.numbered_dialog, 10, seed))
    strangers("one dialog with different numbers", [[one] for one in numbered])
    for name, (first, *_) in folders.items():
        strangers(
            f"one of {name} with different captions", [[hash_of(captioned(first, nth))] for nth in range(10)]
        )

    table(
        "The index, over the folders' pictures",
        "Pairs",
        "Offered",
        "Offered if keys were uniform",
        "Key bits set",
    )
    pairs, key_bits = list(combinations(real, 2)), len(real[0].probe_keys) // len(real[0].index_keys) - 1
    ones = mean((key % 2**key_bits).bit_count() / key_bits for one in real for key in one.index_keys)
    expected = len(pairs) * len(real[0].probe_keys) / 2**key_bits
    row(len(pairs), sum(a.offers(b) for a, b in pairs), f"{expected:.1f}", f"{ones:.1%}")


if __name__ == "__main__":
    main()
