"""Saving without ever leaving a half-written file."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from ..errors import AicReportError


def save_all(files: Mapping[Path, bytes]) -> None:
    """Write files of one folder, replacing none until all are written."""
    folder = next(iter(files)).parent
    if not folder.is_dir():
        raise AicReportError(f"The folder {str(folder)!r} does not exist. Create it first.")
    with tempfile.TemporaryDirectory(dir=folder, prefix=".aicreport-") as staging:
        for path, content in files.items():
            if path.is_dir():
                raise AicReportError(f"{str(path)!r} is a folder. Choose another name.")
            Path(staging, path.name).write_bytes(content)
            if path.exists():
                shutil.copymode(path, Path(staging, path.name))
        for path in files:
            os.replace(Path(staging, path.name), path)
