"""The machine's practical limit: GFLOP/s of one product of the model's size.

Run as a program, it times the oneDNN that trainers use.
"""

import ctypes
import statistics
import sys
import time
from collections.abc import Callable

# One pass through SmolLM2-135M's feed-forward layer.
M, N, K = 768, 1536, 576


def measure(multiply: Callable[[], object]) -> float:
    seconds = []
    for _ in range(50):
        start = time.perf_counter()
        multiply()
        seconds.append(time.perf_counter() - start)
    return 2 * M * N * K / statistics.median(seconds) / 1e9


def measure_onednn(library: str) -> float:
    sgemm = ctypes.CDLL(library).dnnl_sgemm
    char, size, real = ctypes.c_char, ctypes.c_int64, ctypes.c_float
    matrix = (ctypes.c_void_p, size)
    sgemm.argtypes = [char, char, *[size] * 3, real, *matrix, *matrix, real, *matrix]
    a, b, c = ((real * count)(*[0.5] * count) for count in (M * K, N * K, M * N))
    return measure(lambda: sgemm(b"N", b"T", M, N, K, 1, a, K, b, K, 0, c, N))


if __name__ == "__main__":
    print(measure_onednn(sys.argv[1]))
