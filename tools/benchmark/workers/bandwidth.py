"""Times reading more memory than any cache holds, in turns, on all the CPUs that it may use."""

import itertools
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

GIGABYTE = 10**9


def main() -> None:
    threads = len(os.sched_getaffinity(0))
    parts = np.array_split(np.ones(GIGABYTE // 4, np.int32), threads)
    with ThreadPoolExecutor(threads) as pool:
        for _ in itertools.chain([""], sys.stdin):
            start = time.perf_counter()
            list(pool.map(np.max, parts))
            print(f"\nturn {(time.perf_counter() - start) * 1000}", flush=True)


if __name__ == "__main__":
    main()
