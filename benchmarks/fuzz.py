"""A million random and mutated frames through each of the host's decoders, and its link."""

import argparse
import resource
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from fuzzing import DECODERS, fuzz


def peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    frames = 30_000 if parser.parse_args().quick else 1_000_000
    print("| decoder | bad frames | second good frame missed | most bytes held | memory grew by |")
    print("| --- | --- | --- | --- | --- |")
    for name in DECODERS:
        fuzz(name, 2000, seed=999)
        before = peak_mb()
        missed, held, _ = fuzz(name, frames, seed=1000)
        print(
            f"| {name} | {frames} | {missed} | {held} | {peak_mb() - before:.1f} MB |", flush=True
        )
