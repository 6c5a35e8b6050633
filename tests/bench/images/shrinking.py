"""What the JavaScript package's `shrink` saves on a slow link, and what it costs in quality."""

import json
import os
import subprocess
from pathlib import Path

import pictures
from comparison import with_range
from usage import BUILD, row, table


def shrink(photos: list[Path], scratch: Path) -> None:
    photos = pictures.camera_sized(photos)
    command = ["node", Path(__file__).with_name("shrink.js"), scratch, *photos]
    environment = os.environ | {"IMGPRESS_BIN": str(BUILD / "imgpress")}
    lines = subprocess.run(
        list(map(str, command)), env=environment, stdout=subprocess.PIPE, check=True
    ).stdout
    table("`shrink` at 2 Mbit/s, `preset=large`", "Photo", "Size", "MB sent", "Seconds", "Ratio", "Score")
    ratios = []
    for photo, line in zip(photos, lines.splitlines(), strict=True):
        (whole, shrunk), original = json.loads(line), pictures.upright(photo)
        before, after = (pictures.score(original, Path(run["output"])) for run in (whole, shrunk))
        ratios.append(shrunk["seconds"] / whole["seconds"])
        row(
            photo.stem,
            f"{original.width} by {original.height}",
            f"{whole['sent'] / 1e6:.2f} to {shrunk['sent'] / 1e6:.2f}",
            f"{whole['seconds']:.1f} to {shrunk['seconds']:.1f}",
            f"{ratios[-1]:.2f}",
            f"{after - before:+.1f}",
        )
    row("All", "", "", "", with_range(ratios), "")
