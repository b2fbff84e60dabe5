"""Learns the encoder's words, and then its columns, from crops of some images."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, TypeVar

import numpy as np

from sklilp._base import Expected
from sklilp._core import FloatArray, Tile, map_items
from sklilp._input import Images, Raster, blaming
from sklilp._pooling import WholeImages
from sklilp.texture.encoder._crop import Crop
from sklilp.texture.encoder._encoding import N_COLUMNS, TILE, Describer, EncoderFeatures
from sklilp.texture.encoder._vocabulary import (
    Vocabulary,
    learn_projection,
    learn_vocabulary,
)

Result = TypeVar("Result")

# These bound the time and the memory of learning, however many images there are.
_CROPS_FOR_WORDS = 64
_DESCRIPTORS_A_CROP = 256
_CROPS_FOR_COLUMNS = 512
_PIXELS_A_CROP = 160**2  # An image gives at most one more crop for each such area.
_SHORTEST_HALF = 64  # A side is not halved to less.


def learn_features(
    describer: Describer,
    images: Images,
    expected: Expected,
    n_words: int,
    random: np.random.RandomState,
    **options: Any,
) -> EncoderFeatures:
    """Learn from some of the images. The `options` are `n_jobs` and `verbose`."""
    on_crops = partial(_map_crops, describer, images, expected, random, options)
    samples = on_crops(partial(_sample_descriptors, describer), _CROPS_FOR_WORDS)
    vocabularies = {}
    for kind in describer.kinds:
        sample, scale = np.hstack([x[kind] for x in samples]), kind == "palette"
        vocabularies[kind] = learn_vocabulary(sample, n_words, random, scale=scale)
    encoded = on_crops(partial(_encode, describer, vocabularies), _CROPS_FOR_COLUMNS)
    projections = {}
    for kind in describer.kinds:
        vectors = np.vstack([x[kind] for x in encoded])
        n_columns = min(N_COLUMNS[kind], vectors.shape[1])
        projections[kind] = learn_projection(vectors, n_columns, random)
    return EncoderFeatures(describer, vocabularies, projections)


def _map_crops(
    describer: Describer,
    images: Images,
    expected: Expected,
    random: np.random.RandomState,
    options: Mapping[str, Any],
    func: Callable[[Crop, np.random.Generator], Result],
    most: int,
) -> list[Result]:
    """Apply a function to at `most` so many crops, from as many images as there are."""
    chosen = np.sort(random.permutation(len(images))[:most]).tolist()
    # Each image has a seed of its own, so that the workers' order does not matter.
    items = [(images.part(i, i + 1), random.randint(2**31 - 1)) for i in chosen]
    work = partial(_on_crops_of_image, describer, expected, func, most // len(chosen))
    return [x for results in map_items(work, items, **options) for x in results]


def _on_crops_of_image(
    describer: Describer,
    expected: Expected,
    func: Callable[[Crop, np.random.Generator], Result],
    most: int,
    item: tuple[Images, int],
) -> list[Result]:
    image, seed = item
    raster, random = image.raster(0), np.random.default_rng(seed)
    with blaming(image.name(0)):
        expected.check(raster)
        crops = (raster.crop(tile) for tile in _choose_crops(raster, most, random))
        return [func(Crop.read(describer, crop), random) for crop in crops]


def _choose_crops(
    raster: Raster, most: int, random: np.random.Generator
) -> Iterator[Tile]:
    """Yield the whole image, or a tile of it, and then crops of half its size.

    Each lies about a pixel that is present.
    """
    area = math.prod(raster.shape)
    for index in range(min(most, 1 + area // _PIXELS_A_CROP)):
        start = int(random.integers(area))
        if raster.missing is not None:  # Go on to the next one that is, in a circle.
            start += int(np.roll(raster.missing, -start).argmin())
        spans, pixel = [], divmod(start % area, raster.shape[1])
        for at, side in zip(pixel, raster.shape, strict=True):
            length = min(side, TILE)
            length = max(length // 2, min(length, _SHORTEST_HALF)) if index else length
            first = min(max(at - length // 2, 0), side - length)
            spans.append(slice(first, first + length))
        yield Tile(*spans)


def _sample_descriptors(
    describer: Describer, crop: Crop, random: np.random.Generator
) -> dict[str, FloatArray]:
    """Draw (entries, count) of each kind, by the weights that they have in a row."""
    samples = {}
    for kind, found in describer.descriptors(crop.pixels, crop.normalisation).items():
        by_octave = zip(found.octaves, crop.presence(found), strict=True)
        chances = np.hstack([o.weight * w / w.sum(dtype=float) for o, w in by_octave])
        count = min(_DESCRIPTORS_A_CROP, len(chances))
        chosen = random.choice(len(chances), count, p=chances / chances.sum())
        samples[kind] = found.values[:, 0, chosen]
    return samples


def _encode(
    describer: Describer, vocabularies: Mapping[str, Vocabulary], crop: Crop, _: Any
) -> dict[str, FloatArray]:
    pooling = WholeImages(1, crop.pixels.shape[2:], crop.present)
    return dict(
        describer.fisher_vectors(vocabularies, crop.pixels, crop.normalisation, pooling)
    )
