"""Makes and compares trees of files, on disk and as tar streams."""

import io
import json
import os
import stat
import tarfile
from typing import NamedTuple

from . import oci


class Link(NamedTuple):
    target: str


def make(directory, tree, mode=None):
    """Make `tree`, which maps a relative path to a Link, to None for a directory, or to a file's
    contents: bytes, text, or a dictionary that stands for its JSON. `mode` is that of each file."""
    directory.mkdir(parents=True, exist_ok=True)
    for name, content in tree.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.mkdir(exist_ok=True)
        elif isinstance(content, Link):
            path.symlink_to(content.target)
        else:
            content = json.dumps(content) if isinstance(content, dict) else content
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            if mode:
                path.chmod(mode)
    return directory


def make_programs(directory, tree):
    return make(directory, tree, 0o755)


def _walk(directory):
    for parent, directories, files in os.walk(directory):
        for name in directories + files:
            yield directory / parent / name


def read(directory):
    """The inverse of make(). A directory appears only if it is empty."""
    tree = {}
    for path in _walk(directory):
        name = str(path.relative_to(directory))
        if path.is_symlink():
            tree[name] = Link(os.readlink(path))
        elif path.is_file():
            tree[name] = path.read_bytes()
        elif not any(path.iterdir()):
            tree[name] = None
    return tree


def fingerprint(directory):
    """Differs after any change under `directory`, since nothing can put a ctime back."""
    return {path: (info.st_ino, info.st_ctime_ns, info.st_mode, info.st_uid, info.st_size)
            for path in (directory, *_walk(directory)) for info in [path.lstat()]}


def mode(path):
    return stat.S_IMODE(path.lstat().st_mode)


def pack(tree):
    return oci.tar(*(oci.symlink(name, content.target) if isinstance(content, Link)
                     else oci.entry(name, content) for name, content in tree.items()))


def unpack(stream):
    """The files and links in a tar stream, as a tree. Nothing touches the disk."""
    with tarfile.open(fileobj=io.BytesIO(stream), mode="r:") as archive:
        return {os.path.normpath(member.name):
                Link(member.linkname) if member.issym() else archive.extractfile(member).read()
                for member in archive if member.issym() or member.isfile() or member.islnk()}
