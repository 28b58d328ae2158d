"""Servers and clients on the host's loopback."""

import random
import socket
from concurrent.futures import ThreadPoolExecutor

from .timing import WAIT_LIMIT


def listener():
    return socket.create_server(("127.0.0.1", 0))


def port_of(server):
    return server.getsockname()[1]


def free_port():
    """Below the range from which the kernel gives ports to other tests' connections."""
    return next(port for port in random.sample(range(20_000, 32_000), 100) if is_free(port))


def is_free(port):
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


def connect(port):
    return socket.create_connection(("127.0.0.1", port), timeout=WAIT_LIMIT)


def exchange(port, request):
    """Send `request`, close that direction, and return all that comes back."""
    with connect(port) as client, client.makefile("rb") as replies, ThreadPoolExecutor(1) as pool:
        reply = pool.submit(replies.read)
        client.sendall(request)
        client.shutdown(socket.SHUT_WR)
        return reply.result()
