from .anomaly import TextureAnomalyDetector
from .segmentation import TextureSegmenter

__all__ = ["TextureAnomalyDetector", "TextureSegmenter"]
