"""The one gate for images. Nothing else in the package knows about files or dtypes."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
