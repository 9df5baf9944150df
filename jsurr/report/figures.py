"""Figures that show in a notebook and need no screen."""

import base64
import io
import warnings
from typing import Any

import matplotlib
from matplotlib.figure import Figure


class Plot(Figure):
    def _repr_svg_(self) -> str:
        text = io.StringIO()
        # Text stays text, so the viewer's fonts supply the letters that matplotlib's lack.
        settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "jsurr"}
        with matplotlib.rc_context(settings), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            self.savefig(text, format="svg", dpi=200, metadata={"Date": None, "Creator": None})
        return text.getvalue()

    def as_url(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self._repr_svg_().encode()).decode()


def figure_or_new(figure: Any, width: float, height: float) -> Any:
    return figure or Plot(figsize=(width, height), layout="constrained")


def as_label(name: str, longest: int = 44) -> str:
    """A user's name for an axis. Between two bare dollar signs, it would be set as mathematics."""
    shown = name if len(name) <= longest else name[: longest - 1] + "\N{HORIZONTAL ELLIPSIS}"
    return "".join(each if each.isprintable() else "?" for each in shown).replace("$", r"\$")
