"""A user's file as bytes or text."""

import re
from pathlib import Path

import charset_normalizer

from jsurr.errors import JsurrError

MAX_FILE_BYTES = 200 * 2**20
# A table has too few letters for a guess by language, in which UTF-8 can pass for Korean.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise JsurrError(f"{path}: {error.strerror}. Check the file's name and folder.") from None
    if len(data) > MAX_FILE_BYTES:
        raise JsurrError(
            f"{path}: larger than {MAX_FILE_BYTES >> 20} MB. Keep a subset of the runs."
        )
    return data


def read_text(path: Path) -> str:
    readings = charset_normalizer.from_bytes(read_bytes(path), cp_isolation=ENCODINGS, threshold=1)
    text = min(readings, key=lambda each: "utf_8" not in each.could_be_from_charset, default=None)
    if text is None or "\0" in str(text):
        raise JsurrError(f"{path}: not a text file. Save it as CSV in UTF-8, or as .xlsx.")
    return re.sub(r"\r\n?", "\n", str(text))
