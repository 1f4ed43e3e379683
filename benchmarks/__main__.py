"""python -m benchmarks [PART...]"""

import importlib
import pkgutil
import sys

import benchmarks
from benchmarks.timing import HEADER


def main(asked: list[str]) -> int:
    met = []
    print(HEADER)
    for part in asked or [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]:
        module = importlib.import_module(f"benchmarks.{part}") if part != "__main__" else None
        for measurement in getattr(module, "measurements", list)():
            print(measurement.row, flush=True)
            met += measurement.targets.values()
    print(f"\n{sum(met)} of {len(met)} targets met.")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
