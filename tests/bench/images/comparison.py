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
from usage import compress, measure, row, table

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
    "`thumbnail`": Case({"format": "webp", "quality": 75, "width": 150, "height": 150}, 0.9, 1.01, 0),
    "`medium`": Case({"format": "webp", "quality": 80, "width": 800}, 0.8, 1.01, 0),
    "`large`": Case({"format": "webp", "quality": 85, "width": 1920}, 0.8, 1.01, 0),
    "WebP q80, full size": Case({"format": "webp", "quality": 80}, 0.8, 1.01, 0),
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
    table(
        "WebP bytes at an equal score, where sharp has q72 to q87",
        "Photos",
        "Bytes (range over photos)",
        "Target",
    )
    camera = pictures.camera_sized(photos)
    for name, sources, target in (
        ("lossless", pictures.lossless(camera, scratch), 0.95),
        ("camera, at 800 px", camera, 1.0),
    ):
        ratios = [bytes_at_equal_score(source, scratch / "out.webp") for source in sources]
        row(
            f"{len(sources)} {name}",
            with_range(ratios, digits=3),
            f"{target}: {'met' if geometric_mean(ratios) <= target else 'missed'}",
        )


def bytes_at_equal_score(photo: Path, output: Path) -> float:
    """Reads our size at each of sharp's scores from our own curve of size against score."""
    original = pictures.upright(photo)
    our_curve, ratios = [], []
    for quality in (60, 70, 77, 83, 89):
        measure(*compress(photo, output, quality=quality, width=800))
        our_curve.append((pictures.score(original, output), math.log(output.stat().st_size)))
    scores, log_sizes = zip(*sorted(our_curve), strict=True)
    for quality in (72, 77, 82, 87):
        run_sharp(photo, output, {"format": "webp", "quality": quality, "width": 800})
        ratios.append(
            math.exp(np.interp(pictures.score(original, output), scores, log_sizes)) / output.stat().st_size
        )
    return geometric_mean(ratios)


def run_sharp(source: Path, output: Path, options: Options) -> float:
    """Returns the CPU seconds of the conversion."""
    run = measure("node", Path(__file__).with_name("sharp.cjs"), source, output, json.dumps(options))
    return float(json.loads(run.stdout)["cpu"])


def with_range(ratios: Sequence[float], digits: int = 2) -> str:
    return f"{geometric_mean(ratios):.{digits}f} ({min(ratios):.2f} to {max(ratios):.2f})"
