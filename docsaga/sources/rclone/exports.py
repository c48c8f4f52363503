"""Files that a service makes anew for each read, as Google does with its own documents. Their bytes may differ."""

import shutil
import zlib
from pathlib import Path
from zipfile import BadZipFile, ZipFile, ZipInfo


def without_dates(file: Path, max_bytes: int) -> Path:
    """An Office file's parts are dated when it is exported. Without that, a moved document is known by its content.

    Gives a file beside it, or the file itself if it is no sound archive. The converter will say what is wrong with it.
    """
    undated = file.with_name(f"{file.name}.undated")
    try:
        with ZipFile(file) as archive, ZipFile(undated, "w") as copy:
            if sum(part.file_size for part in archive.infolist()) > max_bytes:
                return file
            for part in archive.infolist():
                (entry := ZipInfo(part.filename)).compress_type = part.compress_type
                with archive.open(part) as content, copy.open(entry, "w") as target:
                    shutil.copyfileobj(content, target)
    except (BadZipFile, EOFError, OSError, RuntimeError, ValueError, zlib.error):
        return file
    return undated
