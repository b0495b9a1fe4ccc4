"""Saving without ever leaving a half-written file."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from ..errors import AicReportError


def save_all(files: Mapping[Path, bytes]) -> None:
    """Write files, replacing none until all are written. A link's target is what is written."""
    with ExitStack() as stack:
        staged = {}
        for path, content in files.items():
            target = Path(os.path.realpath(path))
            if not target.parent.is_dir():
                folder = str(target.parent if path.is_symlink() else path.parent)
                raise AicReportError(f"The folder {folder!r} does not exist. Create it first.")
            if target.is_dir():
                raise AicReportError(f"{str(path)!r} is a folder. Choose another name.")
            staging = tempfile.TemporaryDirectory(dir=target.parent, prefix=".aicreport-")
            staged[target] = Path(stack.enter_context(staging), target.name)
            staged[target].write_bytes(content)
            if target.exists():
                shutil.copymode(target, staged[target])
        for target, written in staged.items():
            os.replace(written, target)
