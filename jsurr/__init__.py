"""Differentiable, cross-validated and conservative surrogate models in JAX."""

import lazy_loader

from jsurr import sources as sources  # notes which code is on disk now, for the cache's key

# The names are listed in __init__.pyi. Loading them on first use keeps `jsurr --help` free of JAX.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
