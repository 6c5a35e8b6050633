"""Compares imgpress with sharp. Every ratio is imgpress's figure divided by sharp's, for one photo."""

import json
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, mean

import numpy as np
import pictures
from usage import compress, measure, row, table, target

Options = dict[str, str | int]
RUNS = int(os.environ.get("RUNS", "3"))


@dataclass(frozen=True)
class Case:
    """An output to compare, and the targets for it.

    `cpu` and `size` are the highest ratios allowed. `score` is the least that our score minus sharp's may be.
    """

    options: Options
    cpu: float
    size: float
    score: float
    from_webp: bool = False


CASES = {
    "`thumbnail`": Case({"format": "webp", "quality": 75, "width": 150, "height": 150}, 0.7, 1.01, 0),
    "`medium`": Case({"format": "webp", "quality": 80, "width": 800}, 0.7, 1.01, 0),
    "`large`": Case({"format": "webp", "quality": 85, "width": 1920}, 0.7, 1.01, 0),
    "WebP q80, full size": Case({"format": "webp", "quality": 80}, 0.7, 1.01, 0),
    "JPEG q80, 800 px": Case({"format": "jpeg", "quality": 80, "width": 800}, 1.1, 0.9, 0),
    "WebP of 1920 px to 640 px": Case(
        {"format": "webp", "quality": 80, "width": 640}, 0.9, 1.01, 0, from_webp=True
    ),
    "AVIF q50, 800 px": Case({"format": "avif", "quality": 50, "width": 800}, 0.25, 1.05, -0.5),
    "PNG, 800 px": Case({"format": "png", "width": 800}, 1.0, 0.9, -math.inf),
}


@dataclass(frozen=True)
class Comparison:
    """`cpu_seconds` has imgpress's time and sharp's for each run."""

    cpu_seconds: list[tuple[float, float]]
    size_ratio: float
    score_gain: float


def sharp(photos: list[Path], scratch: Path) -> None:
    photos = pictures.camera_sized(photos)
    version = measure("node", "-p", "require('sharp').versions.sharp").stdout.strip()
    title = f"imgpress / sharp {version}: geometric means of {len(photos)} photos, best of {RUNS} runs"
    table(
        title,
        "Output",
        "Our CPU, ms",
        "CPU (range over photos)",
        "Range over runs",
        "Bytes",
        "Score",
        "Targets",
    )
    for name, case in CASES.items():
        results = [compare(photo, case, scratch) for photo in photos]
        best = [[min(side) for side in zip(*result.cpu_seconds, strict=True)] for result in results]
        cpu = [ours / theirs for ours, theirs in best]
        runs = zip(*(result.cpu_seconds for result in results), strict=True)
        by_run = [geometric_mean(ours / theirs for ours, theirs in run) for run in runs]
        sizes, gains = [result.size_ratio for result in results], [result.score_gain for result in results]
        met = {
            f"CPU {case.cpu}": geometric_mean(cpu) <= case.cpu,
            f"bytes {case.size}": geometric_mean(sizes) <= case.size,
            f"score {case.score}": mean(gains) >= case.score,
        }
        missed = ", ".join(target for target, is_met in met.items() if not is_met)
        row(
            name,
            f"{geometric_mean(ours for ours, _ in best) * 1000:.0f}",
            with_range(cpu),
            f"{min(by_run):.2f} to {max(by_run):.2f}",
            with_range(sizes, digits=3),
            f"{mean(gains):+.1f} ({min(gains):+.1f} to {max(gains):+.1f})",
            f"missed: {missed}" if missed else "met",
        )
        if case.options["format"] == "webp" and not case.from_webp:
            target(f"CPU against sharp: {name}", with_range(cpu), case.cpu, geometric_mean(cpu) <= case.cpu)
        if case.options["format"] == "avif":
            worst = min(gains)
            target(
                "AVIF's worst score against sharp's at q50", f"{worst:+.1f}", case.score, worst >= case.score
            )


def compare(photo: Path, case: Case, scratch: Path) -> Comparison:
    """The two programs take turns, so that a busy machine slows both."""
    source = photo
    if case.from_webp:
        source = scratch / "large.webp"
        run_sharp(photo, source, CASES["`large`"].options)
    ours, theirs = (scratch / f"{name}.{case.options['format']}" for name in ("ours", "theirs"))
    cpu_seconds = [
        (measure(*compress(source, ours, **case.options)).cpu, run_sharp(source, theirs, case.options))
        for _ in range(RUNS)
    ]
    original = pictures.upright(source)
    gain = pictures.score(original, ours) - pictures.score(original, theirs)
    return Comparison(cpu_seconds, ours.stat().st_size / theirs.stat().st_size, gain)


def equal_score(photos: list[Path], scratch: Path) -> None:
    title = "WebP at an equal SSIMULACRA2, where sharp has q72 to q87"
    table(title, "Photos", "Bytes (range over photos)", "Butteraugli, of which less is better")
    camera = pictures.camera_sized(photos)
    for name, sources, goal in (
        ("lossless photos", pictures.lossless(camera, scratch), 0.95),
        ("camera photos", camera, 0.92),
    ):
        sizes, distances = zip(*(at_equal_score(it, scratch / "out.webp") for it in sources), strict=True)
        row(f"{len(sources)} {name}", with_range(sizes, digits=3), with_range(distances, digits=3))
        is_met = geometric_mean(sizes) <= goal and geometric_mean(distances) <= 1
        target(f"WebP bytes at an equal score, {name}", with_range(sizes, digits=3), goal, is_met)


def at_equal_score(photo: Path, output: Path) -> tuple[float, float]:
    """Reads our size and Butteraugli distance from our own curves at each of sharp's scores, as ratios to sharp's."""
    original = pictures.upright(photo)

    def figures() -> tuple[float, float, float]:
        return pictures.score(original, output), output.stat().st_size, pictures.butteraugli(original, output)

    ours, sizes, distances = [], [], []
    for quality in (60, 70, 77, 83, 89):
        measure(*compress(photo, output, quality=quality, width=800))
        ours.append(figures())
    for quality in (72, 77, 82, 87):
        run_sharp(photo, output, {"format": "webp", "quality": quality, "width": 800})
        score, size, distance = figures()
        sizes.append(read_curve([(point[0], point[1]) for point in ours], score) / size)
        distances.append(read_curve([(point[0], point[2]) for point in ours], score) / distance)
    return geometric_mean(sizes), geometric_mean(distances)


def read_curve(points: Sequence[tuple[float, float]], score: float) -> float:
    """Interpolates between pairs of a score and a figure, such as a size, on a logarithmic scale."""
    scores, figures = zip(*sorted(points), strict=True)
    return math.exp(np.interp(score, scores, np.log(figures)))


def run_sharp(source: Path, output: Path, options: Options) -> float:
    """Returns the CPU seconds of the conversion."""
    run = measure("node", Path(__file__).with_name("sharp.cjs"), source, output, json.dumps(options))
    return float(json.loads(run.stdout)["cpu"])


def with_range(ratios: Sequence[float], digits: int = 2) -> str:
    return f"{geometric_mean(ratios):.{digits}f} ({min(ratios):.2f} to {max(ratios):.2f})"
