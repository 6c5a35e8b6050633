"""Runs a command and reports what it and its children cost."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(os.environ.get("IMGPRESS_BUILD", "target/release"))
TARGETS: list[tuple[str, str, float, str]] = []


@dataclass(frozen=True)
class Run:
    cpu: float
    megabytes: float
    status: int
    stdout: str
    stderr: str


def measure(*command: str | Path, check: bool = True) -> Run:
    """Runs the command, and returns its output, CPU time and peak memory.

    A process's recorded peak starts at the memory of the process that started it, and this one holds large images.
    So a small, fresh interpreter runs this file as a script, and that starts the command.
    """
    launcher: list[str | Path] = [sys.executable, "-S", __file__, *command]
    run = Run(*json.loads(subprocess.run(launcher, capture_output=True, check=True).stdout))
    if check and run.status != 0:
        sys.exit(f"{' '.join(map(str, command))} failed: {run.stdout}{run.stderr}")
    return run


def measure_with_children(*command: str | Path) -> Run:
    """Like `measure`, but the memory is the sum of each process's own peak. It reads /proc, and so needs Linux."""
    peaks: dict[str, int] = {}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with (
        tempfile.TemporaryFile("w+") as output,
        subprocess.Popen(command, stdout=output, stderr=output) as parent,
    ):
        while parent.poll() is None:
            # A process can end between any two of these reads.
            with suppress(OSError, IndexError):
                children = Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text().split()
                for pid in [str(parent.pid), *children]:
                    peaks[pid] = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])
            time.sleep(0.002)
        output.seek(0)
        text = output.read()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Run(cpu, sum(peaks.values()) * 1024 / 1e6, parent.returncode, text, "")


def fastest(*command: str | Path, rounds: int = 3) -> Run:
    return min((measure(*command) for _ in range(rounds)), key=lambda run: run.cpu)


def compress(source: Path, output: Path, **options: object) -> list[str | Path]:
    flags = [f"--{name}={value}" for name, value in options.items()]
    return [BUILD / "imgpress", "compress", source, "-o", output, "--json", *flags]


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def table(title: str, *headings: str) -> None:
    print(f"\n{title}\n")
    row(*headings)
    row(*["---"] * len(headings))


def target(name: str, figure: str, goal: float, is_met: bool) -> None:
    """Keeps a headline figure for the table that ends the run."""
    TARGETS.append((name, figure, goal, "met" if is_met else "missed"))


if __name__ == "__main__":
    done = subprocess.run(sys.argv[1:], capture_output=True, text=True, check=False)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(json.dumps([usage.ru_utime + usage.ru_stime, peak, done.returncode, done.stdout, done.stderr]))
