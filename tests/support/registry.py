"""Debian's docker-registry on loopback, holding one small image."""

import contextlib
import gzip
import json
import os
import subprocess
import urllib.request
from hashlib import sha256

from support.images import busybox_root
from support.lab import eventually
from support.programs import need_docker, need_program
from support.servers import free_ports, is_listening, running

_DOCKER = "application/vnd.docker"
MANIFEST = f"{_DOCKER}.distribution.manifest.v2+json"


def digest_of(content):
    return f"sha256:{sha256(content).hexdigest()}"


def new_image():
    """The manifest and blobs of a BusyBox image that no engine has seen."""
    root = busybox_root()
    architecture = {"x86_64": "amd64", "aarch64": "arm64"}[os.uname().machine]
    config = {
        "architecture": architecture,
        "os": "linux",
        "config": {"Labels": {"nonce": os.urandom(8).hex()}},
        "rootfs": {"type": "layers", "diff_ids": [digest_of(root)]},
    }
    blobs = [json.dumps(config).encode(), gzip.compress(root, 1)]
    kinds = (f"{_DOCKER}.container.image.v1+json", f"{_DOCKER}.image.rootfs.diff.tar.gzip")
    about, layer = (
        {"mediaType": kind, "size": len(blob), "digest": digest_of(blob)}
        for kind, blob in zip(kinds, blobs, strict=True)
    )
    manifest = {"schemaVersion": 2, "mediaType": MANIFEST, "config": about, "layers": [layer]}
    return json.dumps(manifest).encode(), blobs


def _request(method, url, content=b"", kind="application/octet-stream"):
    request = urllib.request.Request(url, content, {"Content-Type": kind}, method=method)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        return reply.headers


@contextlib.contextmanager
def served_image(folder):
    """Yields the image's name, pinned by digest."""
    need_docker()
    need_program("docker-registry")
    (port,) = free_ports(1)
    settings = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(folder / "registry")}},
        "http": {"addr": f"127.0.0.1:{port}"},
    }
    (folder / "registry.yml").write_text(json.dumps(settings))
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with running("docker-registry", "serve", folder / "registry.yml", **quiet):
        eventually(lambda: is_listening(port))
        manifest, blobs = new_image()
        repository = f"http://127.0.0.1:{port}/v2/busybox"
        for blob in blobs:
            upload = _request("POST", f"{repository}/blobs/uploads/")["Location"]
            _request("PUT", f"{upload}&digest={digest_of(blob)}", blob)
        _request("PUT", f"{repository}/manifests/latest", manifest, MANIFEST)
        yield f"127.0.0.1:{port}/busybox@{digest_of(manifest)}"
