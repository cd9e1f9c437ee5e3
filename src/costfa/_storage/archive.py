"""The model file's container: a zip of a JSON manifest and the arrays that it points to.

``manifest.json`` has these keys in format 3. Every version has the first two, so that any release
can tell a newer file from a damaged one.

``format``, ``format_version``, ``costfa``
    ``"costfa-model"``, the format's number, and the release that wrote the file.
``parts``
    Each part's ``kind``, ``name``, ``distribution`` and ``state_version``.
``features``, ``given_columns``, ``may_be_empty``
    Each feature's ``name``, its ``categories``, and whether those were ``declared``; the training
    table's columns; and the features that came back empty in training.
``classes``, ``class_type``, ``prior``
    The labels, their NumPy type and their shares.
``prices``, ``first_prices``, ``lapse``
    The price list, with amounts as decimal text; the prices before ``with_prices``; and why that
    dropped a certificate.
``settings``, ``policy``
    The estimator's other parameters; and the method's state, with that of its parts.
``bill``
    The training bill: ``total``, ``by_feature``, and ``bought`` as sorted rows of packed bits.
``recorded``, ``unclear``, ``correction``
    Which training values were real or came from audits; the features with undeclared blanks; and
    the change in the estimates under each meaning of a blank.
``terms``, ``amounts``, ``shared``
    The training cases' rules, rounded prices and empty results; their ``error_cost`` columns; and
    the goal that all kinds of case share.
``histograms``, ``ranges``
    Each feature's histogram and rounded range.
``sampling``, ``digest``, ``period``
    The columns of groups and weights; the training table's digest; and the first and last time of a
    training log.
``reference``
    The reference's feature, with the training table's column names and types.
``by_item``, ``unseen_is_blank``, ``is_in_row_order``
    How an older model behaves. The first two are false for a model of 0.1, which reads a panel as a
    discount, and stops no case at a new category. The last is true if an older plugin's policy
    cannot shuffle its cases.
``weighs_rare_classes``
    Whether a rare class is weighted when there is no goal. It is false for 0.2 and earlier.
``checksum``
    The digest of the other keys, in order, as ``json.dumps`` writes them.

A value that JSON cannot hold is an object with one key: ``$array`` names a ``.npy`` member,
``$bytes`` a ``.bin`` member, ``$part`` holds a fitted part's ``kind``, ``name`` and ``state``,
``$float`` is ``inf``, ``-inf`` or ``nan``, and ``$pairs`` is a dict whose keys are not text. A
digest is the first 32 hexadecimal digits of a SHA-256, and each member is named by its digest.

The limits are 2 GiB unpacked, 256 MiB for the manifest, and 500,000 members.
"""

import hashlib
import io
import json
import math
import numbers
import os
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from costfa._base.atomic import replacing
from costfa._base.limits import MAX_MANIFEST_BYTES, MAX_MODEL_BYTES, MAX_MODEL_MEMBERS
from costfa._base.state import Fitted
from costfa.errors import ModelFileError

MANIFEST = "manifest.json"

_BROKEN_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError)
_BOUNDED = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # the others unpack past any stated size


class Writer:
    """Turns state into JSON, putting arrays and bytes aside under the names of their digests."""

    def __init__(self, pack_part: Callable[[Fitted[Any]], dict[str, Any]]) -> None:
        self._members: dict[str, bytes] = {}
        self._pack_part = pack_part
        self._size = 0

    def pack(self, value: Any) -> Any:
        """Return a value's JSON form."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float | Decimal):
            return float(value) if math.isfinite(value) else {"$float": str(float(value))}
        if value is None or isinstance(value, bool | int | str):
            return value
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            np.save(buffer := io.BytesIO(), value, allow_pickle=False)
            return {"$array": self._keep(buffer.getvalue(), ".npy")}
        if isinstance(value, bytes | bytearray):
            return {"$bytes": self._keep(bytes(value), ".bin")}
        if isinstance(value, Fitted):
            return {"$part": self._pack_part(value)}
        if isinstance(value, list | tuple):
            return [self.pack(each) for each in value]
        if not isinstance(value, Mapping):
            raise TypeError(f"a model file cannot hold a {type(value).__name__}")
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: self.pack(each) for key, each in value.items()}
        if not all(isinstance(key, str | numbers.Real | np.bool_) for key in value):
            raise TypeError("a model file cannot hold a dict with keys other than text and numbers")
        return {"$pairs": [[self.pack(key), self.pack(each)] for key, each in value.items()]}

    def write(self, manifest: dict[str, Any], path: str | os.PathLike[str]) -> str:
        """Write the file, whole or not at all, and return its SHA-256.

        The same model gives the same bytes.
        """
        text = json.dumps(manifest | {"checksum": _checksum(manifest)}, indent=1, allow_nan=False)
        members = {MANIFEST: text.encode(), **self._members}
        _check_size(len(members), self._size + len(text), len(text))
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for name, content in members.items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        with replacing(path) as file:
            file.write(packed.getbuffer())
        return hashlib.sha256(packed.getbuffer()).hexdigest()

    def _keep(self, content: bytes, suffix: str) -> str:
        name = _digest(content) + suffix
        self._members[name] = content
        self._size += len(content)
        return name


class Reader:
    """Undoes :class:`Writer`. It runs nothing from the file, and checks all that it reads."""

    def __init__(self, file: io.BufferedReader) -> None:
        try:
            self._archive = zipfile.ZipFile(file)
        except (*_BROKEN_ZIP, ValueError, OSError) as error:
            raise ModelFileError("it is not a complete zip archive") from error
        members = self._archive.infolist()
        if any(member.compress_type not in _BOUNDED for member in members):
            raise ModelFileError("it is compressed by a method other than deflate")
        sizes = {member.filename: member.file_size for member in members}
        _check_size(len(members), sum(sizes.values()), sizes.get(MANIFEST, 0))
        self._size = 0
        try:
            self.manifest = json.loads(self._read(MANIFEST))
        except (ValueError, RecursionError) as error:
            raise ModelFileError("its manifest is not JSON") from error

    def check_unaltered(self) -> None:
        """Refuse a manifest that has changed since it was written."""
        rest = {key: value for key, value in self.manifest.items() if key != "checksum"}
        if self.manifest.get("checksum") != _checksum(rest):
            raise ModelFileError("its manifest was altered")

    def unpack(self, value: Any, unpack_part: Callable[[Any], Fitted[Any]]) -> Any:
        """Return the value that some JSON stands for."""
        match value:
            case list():
                return [self.unpack(each, unpack_part) for each in value]
            case {"$float": str(text)}:
                return float(text)
            case {"$array": str(name)}:
                return _array(self._member(name))
            case {"$bytes": str(name)}:
                return self._member(name)
            case {"$part": part}:
                return unpack_part(part)
            case {"$pairs": list(pairs)}:
                return dict(self.unpack(pairs, unpack_part))
            case dict():
                return {key: self.unpack(each, unpack_part) for key, each in value.items()}
        return value

    def _member(self, name: str) -> bytes:
        content = self._read(name)
        if _digest(content) != name.partition(".")[0]:
            raise ModelFileError(f"its member {name} was altered")
        return content

    def _read(self, name: str) -> bytes:
        try:
            with self._archive.open(name) as member:
                content = member.read(self._archive.getinfo(name).file_size + 1)
        except (*_BROKEN_ZIP, ValueError, OSError) as error:
            raise ModelFileError(f"its member {name} is missing or broken") from error
        self._size += len(content)  # a member counts each time that the manifest points to it
        _check_size(len(self._archive.filelist), self._size)
        return content


def _array(content: bytes) -> Any:
    stream = io.BytesIO(content)
    if np.lib.format.read_magic(stream) != (1, 0):
        raise ModelFileError("an array has an unknown layout")
    try:
        shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    except (SyntaxError, tokenize.TokenError) as error:
        raise ModelFileError("an array's header cannot be read") from error
    size = len(content) - stream.tell()
    if dtype.kind not in "biuf" or math.prod(shape) * dtype.itemsize != size:
        raise ModelFileError("an array's header does not match its content")
    return np.load(io.BytesIO(content), allow_pickle=False)


def _check_size(members: int, size: int, manifest: int = 0) -> None:
    if manifest > MAX_MANIFEST_BYTES:
        raise ModelFileError(
            f"its manifest has {manifest:,} bytes, and the limit is {MAX_MANIFEST_BYTES:,}"
        )
    if members > MAX_MODEL_MEMBERS or size > MAX_MODEL_BYTES:
        raise ModelFileError(
            f"it unpacks to {size:,} bytes in {members:,} members, and the limits are "
            f"{MAX_MODEL_BYTES:,} and {MAX_MODEL_MEMBERS:,}"
        )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _checksum(manifest: Mapping[str, Any]) -> str:
    return _digest(json.dumps(manifest).encode())
