"""NumPy's use of threads and shared memory."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing.shared_memory import SharedMemory

import numpy


def test_threaded_linear_algebra():
    matrix = numpy.random.default_rng(1).random((300, 300))
    assert numpy.allclose(matrix @ numpy.linalg.inv(matrix), numpy.eye(300))


def fill(name):
    memory = SharedMemory(name)
    numpy.ndarray(memory.size, "u1", memory.buf).fill(1)


def test_array_shared_with_another_process():
    memory = SharedMemory(create=True, size=128 << 20)
    with ProcessPoolExecutor(1) as pool:
        pool.submit(fill, memory.name).result()
    assert numpy.ndarray(memory.size, "u1", memory.buf).sum() == memory.size
    memory.unlink()
