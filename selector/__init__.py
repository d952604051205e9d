"""Learn which solver to run on each problem. __init__.pyi lists the names, and docs/api.md describes them."""

import lazy_loader

# Imported on first use: numba takes half a second to load, and torch several.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
