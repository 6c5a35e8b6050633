"""Prints the tables of docs/benchmarks-images.md. Start it with ./run."""

import json
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import pictures
from limits import limits
from PIL import Image
from ssimulacra2 import compute_ssimulacra2
from usage import BUILD, compress, fastest, measure, row, table

Options = dict[str, str | int]


@dataclass(frozen=True)
class Case:
    """An output to compare with sharp's, and the targets for it.

    `cpu` and `size` are the most that ours may be, as multiples of sharp's. `score` is the least that our
    SSIMULACRA2 score minus sharp's may be.
    """

    options: Options
    cpu: float
    size: float
    score: float


CASES = {
    "`thumbnail`": Case({"format": "webp", "quality": 75, "width": 150, "height": 150}, 0.9, 1.02, 0),
    "`medium`": Case({"format": "webp", "quality": 80, "width": 800}, 0.8, 1.01, 0),
    "`large`": Case({"format": "webp", "quality": 85, "width": 1920}, 0.8, 1.01, 0),
    "bare upload": Case({"format": "webp", "quality": 80}, 0.8, 1.01, 0),
    "AVIF q50, 800 px": Case({"format": "avif", "quality": 50, "width": 800}, 0.25, 1.05, -0.5),
    "JPEG q80, 800 px": Case({"format": "jpeg", "quality": 80, "width": 800}, float("inf"), 0.9, 0),
    "PNG, 800 px": Case({"format": "png", "width": 800}, 1.0, 0.9, float("-inf")),
}


@dataclass(frozen=True)
class Result:
    cpu: float
    megabytes: float
    size: int
    score: float


def measure_both(photo: Path, options: Options, scratch: Path) -> tuple[Result, Result]:
    """Returns the results of imgpress and of sharp. Their runs alternate, so that a busy machine slows both."""
    ours, theirs = (scratch / f"{name}.{options['format']}" for name in ("ours", "theirs"))
    script = Path(__file__).with_name("sharp.cjs")
    commands = compress(photo, ours, **options), ["node", script, photo, theirs, json.dumps(options)]
    our_runs, their_runs = zip(*([measure(*command) for command in commands] for _ in range(3)), strict=True)
    cpus = min(run.cpu for run in our_runs), min(json.loads(run.stdout)["cpu"] for run in their_runs)
    original = pictures.upright(photo)
    return (
        Result(cpus[0], our_runs[0].megabytes, ours.stat().st_size, pictures.score(original, ours)),
        Result(cpus[1], their_runs[0].megabytes, theirs.stat().st_size, pictures.score(original, theirs)),
    )


def sharp(photos: list[Path], scratch: Path) -> None:
    photos = pictures.camera_sized(photos)
    version = measure("node", "-p", "require('sharp').versions.sharp").stdout.strip()
    title = f"imgpress / sharp {version}, means of {len(photos)} photos"
    table(title, "Output", "CPU, ms", "Ratio", "kB", "Ratio", "SSIMULACRA2", "Peak MB", "Target")
    for name, case in CASES.items():
        sides = list(zip(*(measure_both(photo, case.options, scratch) for photo in photos), strict=True))
        cpu = [mean(result.cpu for result in side) * 1000 for side in sides]
        size = [mean(result.size for result in side) / 1000 for side in sides]
        score = [mean(result.score for result in side) for side in sides]
        peak = [max(result.megabytes for result in side) for side in sides]
        met = {
            "CPU": cpu[0] <= cpu[1] * case.cpu,
            "bytes": size[0] <= size[1] * case.size,
            "score": score[0] - score[1] >= case.score,
        }
        missed = ", ".join(what for what, is_met in met.items() if not is_met)
        cells = (
            side_by_side(cpu, 0),
            f"{cpu[0] / cpu[1]:.2f}",
            side_by_side(size, 1),
            f"{size[0] / size[1]:.3f}",
        )
        row(
            name,
            *cells,
            side_by_side(score, 2),
            side_by_side(peak, 0),
            f"missed: {missed}" if missed else "met",
        )


def side_by_side(values: list[float], digits: int) -> str:
    return " / ".join(f"{value:.{digits}f}" for value in values)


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
        together = mean(fastest(program, photo, *outputs).cpu for photo in photos)
        apart = mean(sum(fastest(program, photo, output).cpu for output in outputs) for photo in photos)
        row(name, f"{together * 1000:.0f}", f"{apart * 1000:.0f}", f"{together / apart:.2f}")


def main() -> None:
    parts: dict[str, Callable[[list[Path], Path], None]] = {
        part.__name__: part for part in (sharp, auto, variants, limits)
    }
    wanted = sys.argv[1:] or list(parts)
    if not set(wanted) <= set(parts):
        sys.exit(f"The parts are: {', '.join(parts)}.")
    with tempfile.TemporaryDirectory() as scratch:
        photos = pictures.photos(Path(scratch))
        for name in wanted:
            parts[name](photos, Path(scratch))


if __name__ == "__main__":
    main()
