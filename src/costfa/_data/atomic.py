"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a scratch file that takes the place of ``path`` once the block has succeeded."""
    target = Path(path)
    if target.exists() and not target.is_file() and not target.is_dir():
        with target.open("wb") as device:  # a pipe or a device must not be replaced by a file
            yield device
        return
    target = target.resolve()
    scratch = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.part")
    try:
        with scratch.open("xb") as file:
            with suppress(OSError):  # there may be no old file, or no modes on this disk
                shutil.copymode(target, scratch)
            yield file
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(target)
    except OSError as error:
        if error.filename in (None, str(scratch)):
            error.filename, error.filename2 = os.fspath(path), None
        raise
    finally:
        with suppress(OSError):
            scratch.unlink()
