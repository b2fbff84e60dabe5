from ._encoder import TextureEncoder

__all__ = ["TextureEncoder"]
