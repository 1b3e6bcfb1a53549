"""A container image that needs no registry."""

import functools
import hashlib
import io
import json
import os
import shutil
import subprocess
import tarfile

from support.programs import need, need_docker
from support.servers import APPTAINER, need_apptainer


def busybox_root():
    """A tar archive of a root folder with nothing but Debian's static BusyBox."""
    busybox = shutil.which("busybox")
    need(busybox, "busybox-static is not installed")
    applets = subprocess.run([busybox, "--list"], capture_output=True, text=True).stdout.split()
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.add("/usr/bin", "bin", recursive=False)
        tar.add(busybox, "bin/busybox")
        for name in set(applets) - {"busybox"}:
            link = tarfile.TarInfo(f"bin/{name}")
            link.type, link.linkname = tarfile.SYMTYPE, "busybox"
            tar.addfile(link)
    return archive.getvalue()


def busybox_sif(folder):
    """A SIF file of the same root folder, and the id by which a protocol names it."""
    need_apptainer()
    with tarfile.open(fileobj=io.BytesIO(busybox_root())) as tar:
        tar.extractall(folder / "root")
    sif, path = folder / "busybox.sif", f"{APPTAINER}/bin:{os.defpath}"
    build = ["apptainer", "--silent", "build", "--disable-cache", sif, folder / "root"]
    subprocess.run(build, check=True, env={"PATH": path, "APPTAINER_CONFIGDIR": f"{folder}/config"})
    sif.chmod(0o644)
    return sif, f"sha256:{hashlib.sha256(sif.read_bytes()).hexdigest()}"


def docker(*words, given=None):
    done = subprocess.run(["docker", *words], input=given, capture_output=True, check=True)
    return done.stdout.decode().strip()


def busybox_image():
    need_docker()
    return _imported()


@functools.cache
def _imported():
    name = "ares-test-busybox"
    if not docker("images", "--quiet", name):
        docker("import", "-", name, given=busybox_root())
    return json.loads(docker("image", "inspect", name))[0]["Id"]
