"""Compares renders with sharp, and the formats with each other. Each starts from a stored WebP of 1920 px."""

import math
from pathlib import Path
from statistics import geometric_mean, mean

import numpy as np
import pictures
from comparison import CASES, RUNS, Options, run_sharp, with_range
from usage import BUILD, measure, row, table

WIDTH = 640
# For each format: the quality at which sharp is run, and the highest ratios allowed for CPU and for bytes.
TARGETS = {"webp": (75, 0.75, 1.07), "avif": (50, 0.3, 1.1)}


def render(photos: list[Path], scratch: Path) -> None:
    stored = []
    for nth, photo in enumerate(pictures.camera_sized(photos)):
        stored.append(scratch / f"stored-{nth}.webp")
        run_sharp(photo, stored[-1], CASES["`large`"].options)

    title = f"Renders at {WIDTH} px / sharp: geometric means of {len(stored)} photos, best of {RUNS} runs"
    table(title, "Format", "Our CPU, ms", "CPU", "Bytes at an equal score", "Targets")
    for name, (quality, cpu_target, size_target) in TARGETS.items():
        results = [beside_sharp(source, scratch / f"out.{name}", quality) for source in stored]
        seconds, cpu, sizes = zip(*results, strict=True)
        is_met = geometric_mean(cpu) <= cpu_target and geometric_mean(sizes) <= size_target
        verdict = f"{cpu_target} and {size_target}: {'met' if is_met else 'missed'}"
        row(name, f"{geometric_mean(seconds) * 1000:.0f}", with_range(cpu), with_range(sizes, 3), verdict)

    table("The score of each format at one `q`", "`q`", "WebP", "JPEG minus WebP", "AVIF minus WebP")
    for quality in (50, 75, 90):
        webp, *others = (
            np.array([score_and_size(source, scratch / f"out.{name}", quality)[0] for source in stored])
            for name in ("webp", "jpeg", "avif")
        )
        gains = [other - webp for other in others]
        row(
            quality, f"{mean(webp):.1f}", *(f"{mean(g):+.1f} ({min(g):+.1f} to {max(g):+.1f})" for g in gains)
        )


def beside_sharp(source: Path, output: Path, sharp_quality: int) -> tuple[float, float, float]:
    """Returns our CPU seconds at the default `q`, their ratio to sharp's, and the ratio of bytes at sharp's score."""
    options: Options = {"format": output.suffix[1:], "quality": sharp_quality, "width": WIDTH}
    runs = [(cpu_of(source, output, 75), run_sharp(source, output, options)) for _ in range(RUNS)]
    ours, theirs = map(min, zip(*runs, strict=True))
    their_score, their_size = pictures.score(pictures.upright(source), output), output.stat().st_size
    curve = sorted(score_and_size(source, output, quality) for quality in (30, 55, 68, 77, 85))
    size = math.exp(
        np.interp(their_score, [score for score, _ in curve], [math.log(size) for _, size in curve])
    )
    return ours, ours / theirs, size / their_size


def score_and_size(source: Path, output: Path, quality: int) -> tuple[float, int]:
    cpu_of(source, output, quality)
    return pictures.score(pictures.upright(source), output), output.stat().st_size


def cpu_of(source: Path, output: Path, quality: int) -> float:
    return measure(BUILD / "examples/render", source, output, output.suffix[1:], str(quality), str(WIDTH)).cpu
