"""Servers that do not speak HTTP, on the internet of support/internet.py."""

import socket
import struct
import subprocess
import threading
from contextlib import suppress

from .internet import PUBLIC
from .timing import WAIT_LIMIT


def serve(internet, port, handle):
    """Gives each connection to PUBLIC:port to handle(), in a thread."""
    def handle_and_close(client):
        client.settimeout(WAIT_LIMIT)
        with client, suppress(OSError):
            handle(client)

    def accept():
        with suppress(OSError):
            while client := listener.accept()[0]:
                threading.Thread(target=handle_and_close, args=(client,), daemon=True).start()

    listener = internet.cleanup.enter_context(internet.socket())
    internet.cleanup.callback(listener.shutdown, socket.SHUT_RDWR)
    listener.bind((PUBLIC, port))
    listener.listen()
    threading.Thread(target=accept, daemon=True).start()


def counter(client):
    """Speaks first, and answers only once the client has closed its side."""
    client.sendall(b"ready\n")
    client.sendall(b"got %d\n" % len(client.makefile("rb").read()))


def resetter(client):
    client.recv(1)
    client.sendall(b"half")
    client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def postgres(client):
    """Lets anyone in without TLS, and completes one query with the tag "hello"."""
    def receive():
        return client.recv(int.from_bytes(client.recv(4, socket.MSG_WAITALL), "big") - 4,
                           socket.MSG_WAITALL)

    def send(kind, body):
        client.sendall(kind + struct.pack(">I", len(body) + 4) + body)

    while not receive().startswith(b"\0\3"):
        client.sendall(b"N")
    send(b"R", bytes(4))
    send(b"Z", b"I")
    client.recv(1)
    receive()
    send(b"C", b"hello\0")
    send(b"Z", b"I")
    client.recv(5)


def git_over_ssh(repository):
    """Lets anyone in, and answers any command with git upload-pack for `repository`."""
    import paramiko

    class Access(paramiko.ServerInterface):
        def __init__(self):
            self.has_command = threading.Event()

        def check_auth_none(self, *_):
            return paramiko.AUTH_SUCCESSFUL

        def check_channel_request(self, *_):
            return paramiko.OPEN_SUCCEEDED

        def check_channel_exec_request(self, *_):
            self.has_command.set()
            return True

    def pass_input(channel, git):
        with git.stdin, suppress(OSError):
            while block := channel.recv(1 << 16):
                git.stdin.write(block)

    def handle(client):
        with paramiko.Transport(client) as transport:
            transport.add_server_key(paramiko.ECDSAKey.generate())
            transport.start_server(server=(access := Access()))
            channel = transport.accept(WAIT_LIMIT)
            access.has_command.wait(WAIT_LIMIT)
            git = subprocess.Popen(["git", "upload-pack", repository], bufsize=0,
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            threading.Thread(target=pass_input, args=(channel, git), daemon=True).start()
            with git.stdout:
                while block := git.stdout.read(1 << 16):
                    channel.sendall(block)
            channel.send_exit_status(git.wait())
            channel.close()
            transport.join(WAIT_LIMIT)

    return handle
