"""Runs the benchmarks one after another, since each needs the machine to itself."""

import argparse
import subprocess
import sys
from pathlib import Path

HELPERS = {"run_all", "long_bag", "picture"}


def main() -> None:
    scripts = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.py"))}
    names = [
        name
        for name, path in scripts.items()
        if name not in HELPERS and "__main__" in path.read_text()
    ]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help=f"of {', '.join(names)}")
    parser.add_argument("--quick", action="store_true", help="fewer seeds and shorter runs")
    arguments = parser.parse_args()
    if unknown := set(arguments.only) - set(names):
        parser.error(f"there is no benchmark {', '.join(unknown)}; choose from {', '.join(names)}")
    failed = []
    for name in arguments.only or names:
        print(f"\n## {name}\n", flush=True)
        quick = ["--quick"] * (arguments.quick and '"--quick"' in scripts[name].read_text())
        if subprocess.call([sys.executable, scripts[name], *quick]):
            failed.append(name)
    if failed:
        sys.exit(f"These failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
