"""Which code this process runs. An upgrade changes the files, but not the modules in memory."""

import hashlib
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent


def digest_on_disk() -> bytes:
    sources = (path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py")))
    return hashlib.sha256(b"".join(sources)).digest()


DIGEST_AT_IMPORT = digest_on_disk()
