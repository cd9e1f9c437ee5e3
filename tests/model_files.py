"""Model files taken apart and put together again with valid checksums, as the docs describe."""

import hashlib
import io
import json
import zipfile

import numpy as np


def digest(content):
    return hashlib.sha256(content).hexdigest()[:32]


def opened(path):
    """Return a file's manifest, without its checksum, and its other members."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members.pop("manifest.json"))
    del manifest["checksum"]
    return manifest, members


def write(path, manifest, members, compression=zipfile.ZIP_STORED):
    checksum = digest(json.dumps(manifest).encode())
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("manifest.json", json.dumps({"checksum": checksum, **manifest}))
        for name, content in members.items():
            archive.writestr(name, content)


def rewrite(path, change):
    manifest, members = opened(path)
    change(manifest)
    write(path, manifest, members)


def add_array(members, array):
    """Add an array or a .npy file's bytes, and return what points to it in a manifest."""
    if not isinstance(array, bytes):
        np.save(buffer := io.BytesIO(), array, allow_pickle=True)
        array = buffer.getvalue()
    members[name := f"{digest(array)}.npy"] = array
    return {"$array": name}
