"""Compares renders with sharp, and the formats with each other. Each starts from a stored WebP of 1920 px."""

import json
import math
from pathlib import Path
from statistics import geometric_mean, mean

import numpy as np
import pictures
from comparison import CASES, RUNS, Options, read_curve, run_sharp, with_range
from PIL import Image, ImageDraw
from usage import BUILD, compress, fastest, measure, row, table, target

WIDTH = 640
# For each format: the quality at which sharp is run, and the highest ratios allowed for CPU and for bytes.
TARGETS = {"webp": (75, 0.75, 1.07), "avif": (50, 0.3, 1.1)}


MARK = {"file_id": "0194a1b2-7c00-7d3e-8f41-2a6b5c9d0e11"}
STYLES = {
    "A watermark": {"watermark": MARK},
    "The same, and `max_width` 1200": {"watermark": MARK, "max_width": 1200},
    "A tiled watermark": {"watermark": MARK | {"position": "tile"}},
    "`blur` 20": {"blur": 20},
}


def store(photos: list[Path], scratch: Path) -> list[Path]:
    stored = []
    for nth, photo in enumerate(pictures.camera_sized(photos)):
        stored.append(scratch / f"stored-{nth}.webp")
        run_sharp(photo, stored[-1], CASES["`large`"].options)
    return stored


def styles(photos: list[Path], scratch: Path) -> None:
    stored, logo = store(photos, scratch), Image.new("RGBA", (2400, 800))
    draw = ImageDraw.Draw(logo)
    draw.rounded_rectangle((0, 0, 2399, 799), 400, "#14263f")
    draw.text((1200, 400), "market", "white", anchor="mm", font_size=560)
    logo.save(scratch / "logo.png")
    outputs = [("webp", 200), ("webp", 640), ("avif", 640), ("webp", 1100)]
    title = f"CPU of a styled render / a plain one: geometric means of {len(stored)} photos, target 1.2"
    table(title, "Style", *(f"{name}, {width} px" for name, width in outputs))

    def cpu(source: Path, name: str, width: int, *style: str | Path) -> float:
        return fastest(BUILD / "examples/render", source, scratch / "out", name, "75", str(width), *style).cpu

    for label, style in STYLES.items():
        cells = []
        for name, width in outputs:
            # The function keeps the mark at this size after its first render.
            mark, mark_width = scratch / "mark.png", 2 ** math.ceil(math.log2(width / 4))
            measure(BUILD / "examples/render", scratch / "logo.png", mark, "png", "100", str(mark_width))
            ratios = [cpu(it, name, width, json.dumps(style), mark) / cpu(it, name, width) for it in stored]
            cells.append(with_range(ratios))
        row(label, *cells)


def render(photos: list[Path], scratch: Path) -> None:
    stored = store(photos, scratch)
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


def first_view(photos: list[Path], scratch: Path) -> None:
    """Compares a render as AVIF, at the default `q`, with the same output at a job's full effort."""
    output, times, sizes = scratch / "out.avif", [], []
    for source in store(photos, scratch):
        original, curve = pictures.upright(source), []
        for quality in (45, 53, 61):
            measure(*compress(source, output, quality=quality, width=WIDTH))
            curve.append((pictures.score(original, output), output.stat().st_size))
        full_effort = compress(source, output, quality=53, width=WIDTH)
        runs = [(cpu_of(source, output, 75), measure(*full_effort).cpu) for _ in range(RUNS)]
        quick, full = map(min, zip(*runs, strict=True))
        score, size = score_and_size(source, output, 75)
        times.append(quick / full)
        sizes.append(size / read_curve(curve, score))
    name = f"A first view of {WIDTH} px as AVIF, against full effort"
    target(f"{name}: CPU", with_range(times), 0.5, geometric_mean(times) <= 0.5)
    target(f"{name}: bytes at an equal score", with_range(sizes, 3), 1.05, geometric_mean(sizes) <= 1.05)


def beside_sharp(source: Path, output: Path, sharp_quality: int) -> tuple[float, float, float]:
    """Returns our CPU seconds at the default `q`, their ratio to sharp's, and the ratio of bytes at sharp's score."""
    options: Options = {"format": output.suffix[1:], "quality": sharp_quality, "width": WIDTH}
    runs = [(cpu_of(source, output, 75), run_sharp(source, output, options)) for _ in range(RUNS)]
    ours, theirs = map(min, zip(*runs, strict=True))
    their_score, their_size = pictures.score(pictures.upright(source), output), output.stat().st_size
    curve = [score_and_size(source, output, quality) for quality in (30, 55, 68, 77, 85)]
    return ours, ours / theirs, read_curve(curve, their_score) / their_size


def score_and_size(source: Path, output: Path, quality: int) -> tuple[float, int]:
    cpu_of(source, output, quality)
    return pictures.score(pictures.upright(source), output), output.stat().st_size


def cpu_of(source: Path, output: Path, quality: int) -> float:
    return measure(BUILD / "examples/render", source, output, output.suffix[1:], str(quality), str(WIDTH)).cpu
