"""Biarchetype analysis of functional data.

The public names are those of `__init__.pyi`. Each is imported when first used, so
`import biarch` costs nothing.
"""

import lazy_loader

__version__ = "0.3.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
