"""Fuzz the parsers and kernels, with numba's bounds checks on.

    python -m tests.fuzz --rounds 500 --seed 7 [TARGET ...]

The same seed gives the same inputs. Each distinct fault is printed once, with its input.
"""

import argparse
import os
import sys
import tempfile
import traceback
import warnings
from pathlib import Path
from random import Random


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("targets", nargs="*")
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    # Unoptimised, the kernels compile in a third of the time, though numba cannot then cache them.
    os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_OPT="0")
    warnings.filterwarnings("ignore", "Cannot cache")
    from tests.fuzz.targets import TARGETS, running

    assert _bounds_are_checked(), "numba no longer checks bounds as arrays/intrinsics.py expects"
    faults, tried = set(), 0
    with tempfile.TemporaryDirectory() as folder, running(Path(folder)) as server:
        for target, share in TARGETS.items():
            random = Random(f"{asked.seed} {target.__name__}")
            for _ in range(share * asked.rounds * (not asked.targets or target.__name__ in asked.targets)):
                steps = target(random, server)
                input, tried = next(steps), tried + 1
                try:
                    next(steps, None)
                except Exception as error:
                    place = type(error), *traceback.extract_tb(error.__traceback__)[-1][:2]
                    if place not in faults:
                        faults.add(place)
                        print(f"{target.__name__}: {input!a:.3000}\n{traceback.format_exc(-5)}", flush=True)
    print(f"{tried:,} inputs, {len(faults)} faults")
    return bool(faults)


def _bounds_are_checked():
    import numpy as np

    from bayeskeep.arrays.strings import Strings

    try:
        Strings.end_to_end(np.zeros(1, np.uint8), np.ones(1, np.uint32)).packed()  # it lacks its padding
    except IndexError:
        return True
    return False


if __name__ == "__main__":
    sys.exit(main())
