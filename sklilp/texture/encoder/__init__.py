"""Encodes the distribution of an image's local patterns."""

from sklilp.texture.encoder._estimator import TextureEncoder

__all__ = ["TextureEncoder"]
