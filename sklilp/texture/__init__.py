"""Estimators that learn from feature maps: to encode, to segment and to find flaws."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
