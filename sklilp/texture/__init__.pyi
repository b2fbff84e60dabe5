from ._encoder import TextureEncoder
from .anomaly import TextureAnomalyDetector
from .segmentation import TextureSegmenter

__all__ = ["TextureAnomalyDetector", "TextureEncoder", "TextureSegmenter"]
