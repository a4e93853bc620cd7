"""Write a file whole, or not at all."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path


def write_atomically(path: str | os.PathLike[str], content: str | Iterable[bytes]) -> None:
    """Text is written as UTF-8. If anything fails, a file that was there stays as it was."""
    given, chunks = Path(path), [content.encode()] if isinstance(content, str) else content
    if given.exists() and not given.is_file():  # a pipe or a device cannot be replaced; a folder raises
        with given.open("wb") as stream:
            stream.writelines(chunks)
        return
    target = given.resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {str(given.parent)!r} to write {given.name!r} in. Create it.")
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(given)) from error
    finally:
        draft.unlink(missing_ok=True)
