"""Memory follows the size of an image, not the number of images."""

import sys
import tracemalloc

import numpy as np
import pytest
from PIL import Image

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


def test_caches_are_bounded(transformer):
    image = rng.random((200, 200), dtype=np.float32)
    crops = [image[:h, :w] for h in range(8, 200, 6) for w in range(8, 200, 6)]
    assert len(crops) > 1000
    transformer.fit_transform(crops[:1])
    held, _ = traced(lambda: transformer.fit_transform(crops))
    assert held < 150 * MB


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
