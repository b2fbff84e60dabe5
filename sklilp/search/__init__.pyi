from ._detail import PITCH
from ._index import ImageIndex

__all__ = ["PITCH", "ImageIndex"]
