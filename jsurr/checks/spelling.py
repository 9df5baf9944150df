"""Matching the names that people type."""

import difflib
from collections.abc import Sequence

from jsurr.errors import JsurrError


def find_name(wanted: str, names: Sequence[str], place: str, kind: str) -> int:
    """The index of ``wanted`` in any letter case, or an error that suggests the nearest name."""
    if wanted in names:
        return names.index(wanted)
    folded = [name.casefold() for name in names]
    key = " ".join(wanted.split()).casefold()
    if folded.count(key) == 1:
        return folded.index(key)
    close = difflib.get_close_matches(key, folded, n=1)
    hint = f'Did you mean "{names[folded.index(close[0])]}"? ' if close else ""
    raise JsurrError(f'{place}: no {kind} "{wanted}". {hint}The {kind}s are {", ".join(names)}.')
