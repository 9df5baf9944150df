"""Where long studies keep their results."""

import hashlib
import importlib.metadata
from pathlib import Path

from jsurr.sources import DIGEST_AT_IMPORT

ROOT = Path(__file__).parents[1]


def _version():
    sources = sorted(ROOT.glob("bench/*.py"))
    libraries = sorted(f"{each.name} {each.version}" for each in importlib.metadata.distributions())
    content = b"".join(path.read_bytes() for path in sources) + repr(libraries).encode()
    return hashlib.sha256(DIGEST_AT_IMPORT + content).hexdigest()[:12]


# A change to the code or a library starts a new folder.
CACHE = ROOT / "bench" / ".cache" / _version()
# These outlive a change to jsurr.
STUDY_TABLES = ROOT / "bench" / ".cache" / "studies"
PEER_PREDICTIONS = ROOT / "bench" / ".cache" / "peers"
