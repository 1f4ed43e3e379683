"""python -m validation [PART...]"""

import importlib
import pkgutil
import sys

import validation


def main(asked: list[str]) -> int:
    failed = total = 0
    for part in asked or [module.name for module in pkgutil.iter_modules(validation.__path__)]:
        module = importlib.import_module(f"validation.{part}") if part != "__main__" else None
        for check in getattr(module, "checks", list)():
            total, failed = total + 1, failed + (not check.passed)
            print("ok  " if check.passed else "FAIL", f"{part}: {check.name}: {check.found}")
            sys.stdout.flush()
    print(f"{total - failed} of {total} checks passed.")
    return int(failed > 0 or total == 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
