"""The noise from which a search starts."""

import numpy as np
import scipy.fft

from sklilp._core import FloatArray


def amplitudes(octaves: FloatArray, shape: tuple[int, ...]) -> FloatArray:
    """Return an isotropic spectrum for `rfft2`, from variances by octave."""
    radius = 2 * np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1]))
    depths = np.arange(len(octaves))
    depth = -np.log2(np.maximum(radius, 2.0 ** -depths[-1]))
    logs = np.log(octaves * 4.0**depths) / 2
    return np.exp(np.interp(depth, depths, logs)).astype(np.float32)


def colored_noise(
    octaves: FloatArray,
    shape: tuple[int, ...],
    rng: np.random.Generator,
    gathered: bool = False,
    tiles: bool = False,
) -> FloatArray:
    """Draw Gaussian planes with mean 0 and variance 1, shared as in their `octaves`.

    Unless it `tiles`, it is cut from a larger piece, so its opposite borders differ as
    a photograph's do. The statistics hold that false edge, which would otherwise form
    inside the image.
    `gathered` fades the noise away from the middle, which suits a lone object.
    """
    larger = tuple(scipy.fft.next_fast_len(size + size // 2, True) for size in shape)
    whole = shape if tiles else larger
    return np.stack([_noise_plane(x, whole, shape, rng, gathered) for x in octaves])


def _noise_plane(
    octaves: FloatArray,
    whole: tuple[int, ...],
    shape: tuple[int, ...],
    rng: np.random.Generator,
    gathered: bool,
) -> FloatArray:
    white = scipy.fft.rfft2(rng.standard_normal(whole, np.float32))
    noise = scipy.fft.irfft2(white * amplitudes(octaves, whole), whole)
    noise = noise[: shape[0], : shape[1]]
    if gathered:
        window = np.outer(np.hanning(shape[0]), np.hanning(shape[1]))
        noise = (noise - noise.mean()) * window.astype(np.float32)
    return (noise - noise.mean()) / noise.std()
