"""Prints the tables of docs/benchmarks-images.md. Start it with ./run."""

import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import mean

import pictures
from comparison import equal_score, sharp, with_range
from graphics import graphics
from heic import heic
from limits import limits
from PIL import Image
from renders import first_view, render, styles
from shrinking import shrink
from ssimulacra2 import compute_ssimulacra2
from usage import BUILD, TARGETS, compress, fastest, measure, row, table


def auto(photos: list[Path], scratch: Path) -> None:
    headings = "Qualities", "Independent scores", "CPU against q80", "kB", "One quality for all", "Its kB"
    table(f"`quality=auto` at 800 px, {len(photos)} photos", "Format", *headings)
    references = [scratch / f"reference-{nth}.png" for nth in range(len(photos))]
    for photo, reference in zip(photos, references, strict=True):
        measure(*compress(photo, reference, width=800))
    for extension in ("webp", "jpeg", "avif"):
        output = scratch / f"auto.{extension}"
        results, scores, cpu, fixed_cpu = [], [], 0.0, 0.0
        for photo, reference in zip(photos, references, strict=True):
            fixed_cpu += fastest(*compress(photo, output, width=800, quality=80), rounds=2).cpu
            run = fastest(*compress(photo, output, width=800, quality="auto"), rounds=2)
            cpu += run.cpu
            results.append(json.loads(run.stdout))
            scores.append(compute_ssimulacra2(str(reference), str(output)))
        qualities = [result["quality"] for result in results]
        quality, size = one_quality_for_all(references, output, max(qualities))
        ranges = f"{min(qualities)} to {max(qualities)}", f"{min(scores):.1f} to {max(scores):.1f}"
        auto_size = mean(result["compressed_size"] for result in results)
        row(
            extension,
            *ranges,
            f"{cpu / fixed_cpu:.1f}",
            f"{auto_size / 1000:.1f}",
            quality,
            f"{size / 1000:.1f}",
        )


def one_quality_for_all(references: list[Path], output: Path, start: int) -> tuple[int, float]:
    """Finds the lowest quality, from `start` up, at which every photo scores 75 or more.

    Returns that quality and the mean size of its outputs.
    """
    for quality in range(start, 101):
        sizes, scores = [], []
        for reference in references:
            measure(*compress(reference, output, quality=quality))
            sizes.append(output.stat().st_size)
            with Image.open(reference) as original:
                scores.append(pictures.score(original.convert("RGB"), output))
        if min(scores) >= 75:
            break
    return quality, mean(sizes)


def variants(photos: list[Path], _scratch: Path) -> None:
    photos = pictures.camera_sized(photos)
    table(
        f"Variants, mean CPU of {len(photos)} photos",
        "Outputs",
        "One upload, ms",
        "Four uploads, ms",
        "Ratio",
    )
    program = BUILD / "examples/variants"
    widths = [f"width={width}" for width in (320, 640, 1024, 1600)]
    presets = [f"preset={name}" for name in ("thumbnail", "medium", "large", "original")]
    for name, outputs in (("320, 640, 1024 and 1600 px", widths), ("the four presets", presets)):
        together = [fastest(program, photo, *outputs, rounds=2).cpu for photo in photos]
        apart = [sum(fastest(program, photo, output, rounds=2).cpu for output in outputs) for photo in photos]
        ratios = [one / four for one, four in zip(together, apart, strict=True)]
        row(name, f"{mean(together) * 1000:.0f}", f"{mean(apart) * 1000:.0f}", with_range(ratios))


def main() -> None:
    every_part = (
        sharp,
        heic,
        first_view,
        equal_score,
        graphics,
        auto,
        variants,
        render,
        styles,
        shrink,
        limits,
    )
    parts: dict[str, Callable[[list[Path], Path], None]] = {part.__name__: part for part in every_part}
    wanted = sys.argv[1:] or list(parts)
    if not set(wanted) <= set(parts):
        sys.exit(f"The parts are: {', '.join(parts)}.")
    with tempfile.TemporaryDirectory() as scratch:
        photos = pictures.photos(Path(scratch))
        for name in wanted:
            parts[name](photos, Path(scratch))
    if TARGETS:
        table("Headline targets", "Measure", "Figure", "Target", "Result")
        for cells in TARGETS:
            row(*cells)


if __name__ == "__main__":
    main()
