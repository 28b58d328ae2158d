"""Just enough of a Language Server Protocol client."""

import itertools
import json
import re


class Client:
    def __init__(self, server):
        self.server = server
        self.ids = itertools.count(1)

    def notify(self, method, params=None, **fields):
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **fields}).encode()
        self.server.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    def request(self, method, params=None):
        id = next(self.ids)
        self.notify(method, params, id=id)
        return self.receive(id=id)["result"]

    def receive(self, **wanted):
        """The next message that has the `wanted` fields. A stray byte in the stream fails."""
        while True:
            header = self.server.stdout.until(b"\r\n\r\n")
            size = re.fullmatch(rb"Content-Length: (\d+)\r\n\r\n", header)[1]
            message = json.loads(self.server.stdout.exactly(int(size)))
            if all(message.get(name) == value for name, value in wanted.items()):
                return message
