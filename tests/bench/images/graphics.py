"""Compares imgpress with sharp on graphics, as WebP at quality 80. Each ratio is imgpress's figure over sharp's."""

import os
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, mean

import pictures
from comparison import RUNS, Options, run_sharp, with_range
from drawings import drawings
from PIL import Image, ImageDraw
from usage import BUILD, compress, measure, row, table

SIZES: dict[str, Options] = {"Its own": {}, "800 px": {"width": 800}, "320 px": {"width": 320}}
WEBP: Options = {"format": "webp", "quality": 80}
BACKGROUNDS = ("white", "black")
LEAST_SCORE_GAIN, MOST_BYTES, MOST_CPU = -2.0, 1.0, 1.5
DETAIL_SIZE = (200, 130)
GRAPHICS_PER_SHEET = 12


@dataclass(frozen=True)
class Comparison:
    name: str
    cpu_ratio: float
    size_ratio: float
    # On whichever background is the worse for imgpress.
    score_gain: float
    # The same part of the resized picture, of imgpress's output and of sharp's.
    details: list[Image.Image]


def graphics(_photos: list[Path], scratch: Path) -> None:
    sources = []
    for name, picture in drawings(int(os.environ.get("SEED", "1")), each=5):
        sources.append(scratch / f"{name}.png")
        picture.save(sources[-1])
    if folder := os.environ.get("GRAPHICS"):
        sources += sorted(Path(folder).glob("*.png"))

    headings = "Size", "CPU", "Over the CPU target", "Bytes", "Score", "Lowest score", "Targets"
    table(f"imgpress / sharp: geometric means of {len(sources)} graphics, best of {RUNS} runs", *headings)
    results = {name: [compare(source, size, scratch) for source in sources] for name, size in SIZES.items()}
    for name, comparisons in results.items():
        report(name, comparisons)
    report("All", [comparison for comparisons in results.values() for comparison in comparisons])
    write_contact_sheets(list(zip(*results.values(), strict=True)), BUILD.parent / "bench-images")


def compare(source: Path, size: Options, scratch: Path) -> Comparison:
    """Each program is timed on the whole job. For bytes and score, sharp is given imgpress's resized picture."""
    ours, theirs, resized = scratch / "ours.webp", scratch / "theirs.webp", scratch / "resized.png"
    runs = [
        (measure(*compress(source, ours, **WEBP, **size)).cpu, run_sharp(source, theirs, WEBP | size))
        for _ in range(RUNS)
    ]
    our_cpu, their_cpu = map(min, zip(*runs, strict=True))
    measure(*compress(source, resized, **size))
    run_sharp(resized, theirs, WEBP)

    versions = [Image.open(path).convert("RGBA") for path in (resized, ours, theirs)]
    gains = []
    for background in BACKGROUNDS if versions[0].getchannel("A").getextrema() != (255, 255) else ["white"]:
        reference, our_picture, their_picture = (flatten(version, background) for version in versions)
        gains.append(
            pictures.ssimulacra2(reference, our_picture) - pictures.ssimulacra2(reference, their_picture)
        )
    left, top = versions[0].width // 25, versions[0].height // 20
    box = (left, top, left + DETAIL_SIZE[0], top + DETAIL_SIZE[1])
    details = [flatten(version.crop(box), "white") for version in versions]
    size_ratio = ours.stat().st_size / theirs.stat().st_size
    return Comparison(source.stem, our_cpu / their_cpu, size_ratio, min(gains), details)


def flatten(picture: Image.Image, background: str) -> Image.Image:
    return Image.alpha_composite(Image.new("RGBA", picture.size, background), picture).convert("RGB")


def report(size: str, results: list[Comparison]) -> None:
    cpu, sizes = [result.cpu_ratio for result in results], [result.size_ratio for result in results]
    gains, lowest = (
        [result.score_gain for result in results],
        min(results, key=lambda result: result.score_gain),
    )
    met = {
        f"CPU {MOST_CPU}": geometric_mean(cpu) <= MOST_CPU,
        f"bytes {MOST_BYTES}": geometric_mean(sizes) <= MOST_BYTES,
        f"score {LEAST_SCORE_GAIN}": lowest.score_gain >= LEAST_SCORE_GAIN,
    }
    missed = ", ".join(target for target, is_met in met.items() if not is_met)
    row(
        size,
        with_range(cpu),
        f"{sum(ratio > MOST_CPU for ratio in cpu)} of {len(cpu)}",
        with_range(sizes),
        f"{mean(gains):+.1f} ({min(gains):+.1f} to {max(gains):+.1f})",
        lowest.name,
        f"missed: {missed}" if missed else "met",
    )


def write_contact_sheets(rows: list[tuple[Comparison, ...]], folder: Path) -> None:
    """A row shows one graphic at each size, pixel for pixel: as it was resized, from imgpress, and from sharp."""
    width, height = DETAIL_SIZE[0] + 4, DETAIL_SIZE[1] + 18
    for number, start in enumerate(range(0, len(rows), GRAPHICS_PER_SHEET), 1):
        sheet = Image.new("RGB", (3 * len(SIZES) * width, GRAPHICS_PER_SHEET * height), "#ddd")
        for y, results in enumerate(rows[start : start + GRAPHICS_PER_SHEET]):
            for nth, result in enumerate(results):
                ours = f"imgpress: {result.score_gain:+.1f}, {result.size_ratio:.2f} of the bytes"
                for x, (label, detail) in enumerate(
                    zip((result.name, ours, "sharp"), result.details, strict=True)
                ):
                    ImageDraw.Draw(sheet).text(((3 * nth + x) * width, y * height + 2), label, fill="black")
                    sheet.paste(detail, ((3 * nth + x) * width, y * height + 16))
        sheet.save(folder / f"graphics-{number}.png")
    print(f"\nThe contact sheets are {folder}/graphics-*.png.")
