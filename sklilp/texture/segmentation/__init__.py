"""Paints whole images with the labels of a few strokes."""

from sklilp.texture.segmentation._estimator import TextureSegmenter

__all__ = ["TextureSegmenter"]
