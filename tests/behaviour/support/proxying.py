"""Speaking to a sandbox's proxy from the busybox image."""

TO_PROXY = "nc 127.0.0.1 ${HTTP_PROXY##*:}"


def allow(*hosts):
    return [f"--allow-host={host}" for host in hosts]


def get(url):
    return f"GET {url} HTTP/1.1\r\n\r\n".encode()


def tunnel(target):
    """A CONNECT, and a request to go through it."""
    return f"CONNECT {target} HTTP/1.1\r\n\r\nGET / HTTP/1.0\r\n\r\n".encode()


def ask(launcher, request, *hosts, **options):
    """The result of sending these bytes to the proxy. Its stdout is the answer."""
    return launcher.result(TO_PROXY, *allow(*hosts), input=request, **options)


def attempt(host, address, port=80, protocol="http", allowed=True):
    return {"protocol": protocol, "host": host, "address": address, "port": port,
            "allowed": allowed}
