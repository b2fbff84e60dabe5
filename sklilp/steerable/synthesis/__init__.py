"""Images with given joint statistics, by gradient descent from noise."""

from sklilp.steerable.synthesis._synthesize import synthesize

__all__ = ["synthesize"]
