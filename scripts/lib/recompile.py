"""Gives C files to another tool, with the flags that a build used for them.

Usage: recompile.py tidy|arm64 BUILD FILE...
"""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# For a file that only a test or a reader compiles.
PLAIN_FLAGS = ["-std=gnu11", "-Wall", "-Wextra", f"-I{ROOT / 'include'}"]
# The libraries' headers suit any 64-bit little-endian target. libc's are found before these.
HOST_HEADERS = ["-idirafter", "/usr/include", "-idirafter", "/usr/include/x86_64-linux-gnu"]
# For each function. The default is eleven times this, and takes five times as long.
ANALYSIS_BUDGET = ["-Xclang", "-analyzer-config", "-Xclang", "max-nodes=20000"]


def tidy(source: Path, flags: list[str]) -> list[str]:
    """The path analysis takes most of the time, and is spent on the product."""
    lighter = ["--checks=-clang-analyzer-*"] if source.is_relative_to(ROOT / "tests") else []
    return ["clang-tidy", "--quiet", *lighter, str(source), "--", *flags, *ANALYSIS_BUDGET]


def arm64(source: Path, flags: list[str]) -> list[str]:
    host_only = ("-m", "-fcf-protection", "-I/usr/include/x86_64")
    kept = [flag for flag in flags if not flag.startswith(host_only)]
    return ["aarch64-linux-gnu-gcc", *kept, *HOST_HEADERS, "-g0", "-O0", "-c", str(source),
            "-o", os.devnull]


TOOLS: dict[str, Callable[[Path, list[str]], list[str]]] = {"tidy": tidy, "arm64": arm64}


def flags_by_source(build: Path) -> dict[Path, list[str]]:
    """A file that is built for several targets is checked once."""
    found: dict[Path, list[str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text(encoding="utf-8")):
        words = shlex.split(entry["command"])
        # Ninja's rule is: [LAUNCHER] COMPILER FLAGS -MD, then the names of inputs and outputs.
        first = next(i for i, word in enumerate(words) if word.startswith("-"))
        found.setdefault((build / entry["file"]).resolve(), words[first:words.index("-MD")])
    return found


def main() -> None:
    tool, build = TOOLS[sys.argv[1]], Path(sys.argv[2])
    flags = flags_by_source(build)

    def passes(source: Path) -> bool:
        done = subprocess.run(tool(source, flags.get(source, PLAIN_FLAGS)), cwd=build,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        if done.returncode:
            sys.stdout.buffer.write(done.stdout)
        return done.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, (Path(name).resolve() for name in sys.argv[3:])))
    print(f"{sum(results)} of {len(results)} files are clean")
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
