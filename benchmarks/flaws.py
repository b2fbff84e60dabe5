"""Flaws to paste into textures, each at a random place."""

import numpy as np
from scipy import ndimage

KINDS = "stain", "hole", "scratch", "weave"


def paste_flaw(image, kind, other, rng):
    """Return a uint8 image with one flaw, and its mask. A wrong weave is `other`'s."""
    pixels = image.astype(float)
    rows, cols = np.indices(image.shape)
    row, col = rng.uniform(0.15, 0.85, 2) * image.shape
    places = (cols - col) + 1j * (rows - row)

    def blob(radius, softness):
        wobble = ndimage.gaussian_filter(rng.normal(size=image.shape), 6)
        depth = 1 - abs(places) / radius - 0.15 * wobble / wobble.std()
        return np.clip(0.5 + depth / softness, 0, 1)

    if kind == "stain":
        cover, flaw = blob(rng.uniform(12, 25), 0.4), pixels * rng.uniform(0.55, 0.75)
    elif kind == "hole":
        cover, flaw = (
            blob(rng.uniform(3, 7), 0.3),
            pixels.mean() * rng.uniform(0.1, 0.3),
        )
    elif kind == "scratch":
        turned = places * np.exp(1j * rng.uniform(0, np.pi))
        across = turned.imag + rng.normal(0, 0.003) * turned.real**2
        cover = np.clip(rng.uniform(1.2, 2) - abs(across), 0, 1)
        cover *= abs(turned.real) < rng.uniform(20, 45)
        flaw = 0.2 * pixels + 0.8 * min(pixels.mean() * rng.choice([0.4, 1.7]), 255)
    else:
        cover = blob(rng.uniform(15, 28), 0.2)
        other = np.pad(other, [(0, side) for side in image.shape], "symmetric")
        other = other[: len(image), : image.shape[1]]
        flaw = pixels.mean() + pixels.std() * (other - other.mean()) / other.std()
    pixels += cover * (flaw - pixels)
    return pixels.clip(0, 255).round().astype(np.uint8), cover > 0.5
