"""Makes images byte by byte, in each form that vitro takes."""

import gzip
import hashlib
import io
import json
import platform
import tarfile
from dataclasses import dataclass, field

ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
INDEX = "application/vnd.oci.image.index.v1+json"
MANIFEST = "application/vnd.oci.image.manifest.v1+json"
CONFIG = "application/vnd.oci.image.config.v1+json"
LAYER = "application/vnd.oci.image.layer.v1.tar+gzip"
TAG = "org.opencontainers.image.ref.name"


def digest(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def descriptor(media_type, data, **more):
    return {"mediaType": media_type, "digest": digest(data), "size": len(data), **more}


def entry(name, data=b"", **attributes):
    member = tarfile.TarInfo(name)
    member.size = len(data)
    for key, value in attributes.items():
        setattr(member, key, value)
    return member, data


def directory(name, mode=0o755, **attributes):
    return entry(name, type=tarfile.DIRTYPE, mode=mode, **attributes)


def symlink(name, target):
    return entry(name, type=tarfile.SYMTYPE, linkname=str(target), mode=0o777)


def hard_link(name, target, **attributes):
    return entry(name, type=tarfile.LNKTYPE, linkname=str(target), **attributes)


def tar(*entries):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for member, data in entries:
            archive.addfile(member, io.BytesIO(data))
    return stream.getvalue()


def tar_of_files(files):
    return tar(*(entry(name, data) for name, data in files.items()))


def tar_of_directory(root):
    def as_root(member):
        member.uid = member.gid = 0
        return member

    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        archive.add(root, ".", filter=as_root)
    return stream.getvalue()


def files_of(archive):
    with tarfile.open(fileobj=io.BytesIO(archive)) as opened:
        return {member.name: opened.extractfile(member).read()
                for member in opened if member.isfile()}


@dataclass
class Image:
    """`layers` are plain tars, lowest first, and `run` is the configuration's "config"."""

    layers: list
    run: dict = field(default_factory=dict)
    architecture: str = ARCHITECTURE

    def __post_init__(self):
        self.packed = [gzip.compress(layer, 1, mtime=0) for layer in self.layers]
        self.config = json.dumps({
            "architecture": self.architecture, "os": "linux", "config": self.run,
            "created": "2020-01-02T03:04:05.678Z",
            "rootfs": {"type": "layers", "diff_ids": [digest(layer) for layer in self.layers]},
        }).encode()

    @property
    def manifest(self):
        return json.dumps({
            "schemaVersion": 2, "mediaType": MANIFEST, "config": descriptor(CONFIG, self.config),
            "layers": [descriptor(LAYER, blob) for blob in self.packed]}).encode()

    @property
    def blobs(self):
        return {digest(data): data for data in (self.manifest, self.config, *self.packed)}


def noted(base, note, **options):
    """The layer `base`, under one whose only file is /note."""
    return Image([base, tar(entry("note", note.encode()))], **options)


@dataclass
class Index:
    images: list

    @property
    def manifest(self):
        return json.dumps({"schemaVersion": 2, "mediaType": INDEX, "manifests": [
            descriptor(MANIFEST, image.manifest,
                       platform={"os": "linux", "architecture": image.architecture})
            for image in self.images]}).encode()

    @property
    def blobs(self):
        blobs = {key: data for image in self.images for key, data in image.blobs.items()}
        return {**blobs, digest(self.manifest): self.manifest}


def layout(**images):
    """The files of an OCI layout, with each image or index under its tag."""
    entries = [descriptor(json.loads(image.manifest)["mediaType"], image.manifest,
                          annotations={TAG: tag}) for tag, image in images.items()]
    return {
        **{"blobs/" + key.replace(":", "/"): data
           for image in images.values() for key, data in image.blobs.items()},
        "index.json": json.dumps({"schemaVersion": 2, "manifests": entries}).encode(),
        "oci-layout": b'{"imageLayoutVersion": "1.0.0"}',
    }


def saved(images):
    """The files of a `docker save` from before Docker 25. `images` is by name."""
    files, listing = {}, []
    for name, image in images.items():
        config = digest(image.config)[7:] + ".json"
        layers = [digest(layer)[7:] + "/layer.tar" for layer in image.layers]
        files.update({config: image.config, **dict(zip(layers, image.layers))})
        listing.append({"Config": config, "RepoTags": [name], "Layers": layers})
    return {**files, "manifest.json": json.dumps(listing).encode()}
