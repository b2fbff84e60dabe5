"""Memory follows the size of an image, not the number of images."""

import sys
import tracemalloc

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits

from sklilp import ILPTransformer, JointStatsTransformer
from sklilp._core import scratch
from sklilp.steerable import _masks

MB = 2**20
rng = np.random.default_rng(0)


def traced(work):
    """Return the bytes still held after `work`, and the most held during it."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("form", ["files", "memmap", "flat memmap"])
def test_images_are_not_all_held_at_once(transformer, form, tmp_path):
    image = rng.integers(0, 256, (256, 256), dtype=np.uint8)
    if form == "files":
        Image.fromarray(image).save(tmp_path / "one.bmp")
        X = [tmp_path / "one.bmp"] * 200
    else:
        np.save(
            tmp_path / "all.npy", [image if form == "memmap" else image.ravel()] * 200
        )
        X = np.load(tmp_path / "all.npy", mmap_mode="r")
    transformer.set_params(image_shape=image.shape).fit_transform(X[:2])
    _, few = traced(lambda: transformer.fit_transform(X[:20]))
    _, many = traced(lambda: transformer.fit_transform(X))
    assert many - few < 4 * MB  # the pixels are 12 MB, and 50 MB as floats


def test_caches_are_bounded(transformer, monkeypatch):
    monkeypatch.setattr(_masks, "_CACHE_BYTES", 4 * MB)
    image = rng.random((8, 2400), dtype=np.float32)
    crops = [image[:, :width] for width in range(8, 2400, 4)]
    transformer.fit_transform([image])
    held, _ = traced(lambda: transformer.fit_transform(crops))
    # With no bounds on their caches they hold 14 and 12, and more as sizes are added.
    assert held < (6 if isinstance(transformer, ILPTransformer) else 10) * MB


def test_scratch_memory_is_reused_once_no_view_is_left():
    view = scratch((300, 300), np.float32)[5:].view(np.int32).T
    other = scratch((300, 300), np.float32)
    assert not np.shares_memory(view, other)
    address = other.ctypes.data
    del other
    assert scratch((290, 300), np.float32).ctypes.data == address


def test_scratch_memory_is_bounded():
    held, most = traced(lambda: [scratch((8 * MB,), np.uint8) for _ in range(40)])
    assert held < 100 * MB < 200 * MB < most


@pytest.mark.parametrize(
    "transformer",
    [
        ILPTransformer(7),
        ILPTransformer(7, output="coefficients"),
        JointStatsTransformer(7),
        JointStatsTransformer(7, output="raw"),
    ],
    ids=repr,
)
def test_batches_are_sized_after_padding(transformer):
    digits = load_digits().images[:600]
    transformer.fit_transform(digits[:1])
    _, most = traced(lambda: transformer.fit_transform(digits))
    assert most < 200 * MB  # In one batch they take 600 to 1,000.


def test_a_map_needs_no_copy_of_the_image(transformer):
    def most(side):
        image = rng.integers(0, 256, (1024, side), dtype=np.uint8)
        transformer.fit([image[:64, :64]])
        return traced(lambda: transformer.transform_maps([image], step=64))[1]

    most(3072)
    assert most(12288) - most(3072) < 16 * MB  # As floats it grows by 36.


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_too_large_an_image_is_refused_before_any_allocation(run_python):
    output = run_python(
        """
        import resource
        import numpy as np
        from sklilp import GeonDetector, ILPTransformer, JointStatsTransformer

        with open("/proc/self/statm") as sizes:
            cap = int(sizes.read().split()[0]) * resource.getpagesize() + 2**27
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        huge = np.broadcast_to(np.uint8(0), (1, 12_000, 12_000))
        for kind in GeonDetector, ILPTransformer, JointStatsTransformer:
            try:
                kind().fit(huge)
            except ValueError as error:
                print(error)
        """
    )
    assert output.count("over the limit of 128,000,000 pixels") == 3
