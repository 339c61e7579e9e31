"""How near the nodes' times of `ulna profile` add up to the time of `ulna bench`, on the shared models.

    build/venv/bin/python bench/profile_accuracy.py [OPTION OF ULNA]...

The two commands take turns, and the ratio is the median over the rounds. Models under a millisecond are left out.
"""

import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
ROUNDS = 3


def report(command: str, case: Path) -> Any:
    count = len(list(case.glob("input_*.npy")))
    inputs = [f"--input={case}/input_{index}.npy" for index in range(count)]
    words = [str(ROOT / "build/release/bin/ulna"), command, str(*case.glob("model.*")), *inputs, *sys.argv[1:]]
    return json.loads(subprocess.run([*words, "--seconds=0.3", "--json"], check=True, capture_output=True).stdout)


def main() -> None:
    for case in sorted(path.parent for path in ROOT.parent.glob("shared/models/*/case.json")):
        if report("bench", case)["median_ms"] < 1:
            continue
        rounds = [(report("bench", case)["median_ms"], report("profile", case)) for _ in range(ROUNDS)]
        ratio = statistics.median(profile["nodes_ms"] / whole for whole, profile in rounds)
        whole, profile = rounds[-1]
        print(f"{case.name:28} {whole:7.2f} ms  nodes / bench {ratio:.2f}  {profile['device'] or profile['cpu']}")


if __name__ == "__main__":
    main()
