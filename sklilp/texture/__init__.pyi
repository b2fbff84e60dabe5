from .anomaly import TextureAnomalyDetector
from .encoder import TextureEncoder
from .segmentation import TextureSegmenter

__all__ = ["TextureAnomalyDetector", "TextureEncoder", "TextureSegmenter"]
