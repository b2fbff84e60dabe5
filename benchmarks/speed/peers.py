"""Each path beside its fastest Python peer, on one thread, in the same process."""

from functools import partial
from types import SimpleNamespace

import cv2
import dtcwt
import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from plenoptic.models import PortillaSimoncelli
from sklearn.mixture import GaussianMixture
from torchwavelets import DTCWT2D

from benchmarks.speed import calls
from benchmarks.speed.calls import ILP, Joint, photographs
from benchmarks.speed.measure import warm_time
from benchmarks.tables import print_header, print_row
from sklilp.datasets import make_geons
from sklilp.ilp import interlevel_product

torch.set_num_threads(1)
torch.set_grad_enabled(False)
cv2.setNumThreads(1)
# dtcwt calls two functions that NumPy 2 removed, so its module gets a stand-in.
dtcwt.utils.np = SimpleNamespace(
    **vars(np), asfarray=np.asarray, issubsctype=np.issubdtype
)


def as_floats(images):
    return np.asarray(images, np.float32) / 255


def at_best_batch(model, images):
    """Return a PyTorch model's seconds an image, at the batch size that suits it."""
    batch = torch.from_numpy(as_floats(images))[:, None]
    sizes = [size for size in (1, 4, 16, 64, 256) if size <= len(batch)]
    return min(warm_time(partial(model, batch[:size])) / size for size in sizes)


def plenoptic(images, n_scales):
    return at_best_batch(PortillaSimoncelli(images.shape[1:], n_scales), images)


def dual_tree(images):
    transform = dtcwt.Transform2d("near_sym_b_bp", "qshift_b_bp")
    return min(
        warm_time(partial(transform.forward, as_floats(images[0]), 4)),
        at_best_batch(DTCWT2D("near_sym_b", "qshift_b", J=4), images),
    )


def gaussian_mixtures(images):
    rng = np.random.default_rng(0)
    clouds = []
    for image in as_floats(images):
        for band in np.moveaxis(abs(interlevel_product(image)[2]), -1, 0):
            shares = band.ravel().astype(float)
            drawn = rng.choice(band.size, 4096, p=shares / shares.sum())
            clouds.append(np.column_stack(np.unravel_index(drawn, band.shape)) * 1.0)
    mixture = GaussianMixture(10, random_state=0)
    return warm_time(lambda: [mixture.fit(cloud) for cloud in clouds]) / len(images)


def plenoptic_windows(scenes):
    windows = sliding_window_view(scenes[0], (64, 64))[::8, ::8].reshape(-1, 64, 64)
    return plenoptic(windows, 3) * len(windows)


def template_matching(scenes):
    """Only the correlations are timed, not the making of templates or peak finding."""
    templates = []
    for model in make_geons(calls.GEONS)[0].astype(np.float32):
        for scale in np.geomspace(0.6, 1.6, 7):
            resized = cv2.resize(model, None, fx=scale, fy=scale)
            centre = [(side - 1) / 2 for side in resized.shape]
            for angle in range(0, 360, 10):
                turn = cv2.getRotationMatrix2D(centre, angle, 1)
                templates.append(cv2.warpAffine(resized, turn, resized.shape))
    scene = as_floats(scenes[0])
    match = partial(cv2.matchTemplate, scene, method=cv2.TM_CCOEFF_NORMED)
    return warm_time(lambda: [match(template).shape for template in templates])


def comparisons():
    """Yield a name, the side, the batch's size, our call and the peer's timer."""
    for output in "raw", "features":
        for side in 64, 128, 256, 512, 1024:
            n_scales = 3 if side == 64 else 4
            ours = calls.features(Joint, output=output, n_scales=n_scales)
            peer = partial(plenoptic, n_scales=n_scales)
            yield f"Joint statistics, {output}", side, 2**20 // side**2, ours, peer
    ours = calls.features(ILP, output="coefficients", n_levels=3)
    for side in 64, 128, 256, 512, 1024:
        yield "ILP coefficients", side, 2**20 // side**2, ours, dual_tree
    yield "PhaseGMM", 256, 4, calls.clusters("fit"), gaussian_mixtures
    ours = calls.detection("predict", "window", n_scales=3)
    yield "Window method", 256, 4, ours, plenoptic_windows
    yield "Pose method", 256, 4, calls.detection("predict"), template_matching


def different_sizes():
    """Return seconds an image for 40 sizes met once each, for us and for plenoptic."""
    photograph = photographs(1, 330)[0]
    crops = [photograph[: 131 + 5 * i, : 330 - 5 * i] for i in range(40)]
    ours = warm_time(calls.features(Joint).bind(crops))
    # It takes only sides that it can halve, and needs a model for each size.
    trimmed = [c[: c.shape[0] // 32 * 32, : c.shape[1] // 32 * 32] for c in crops]
    tensors = [torch.from_numpy(as_floats(crop))[None, None] for crop in trimmed]
    models = {x.shape: PortillaSimoncelli(x.shape[2:]) for x in tensors}
    peer = warm_time(lambda: [models[x.shape](x) for x in tensors])
    return ours / len(crops), peer / len(crops)


def report(only):
    def show(name, side, ours, peer):
        print_row(name, side, ours * 1e3, peer * 1e3, f"{peer / ours:.1f}x")

    print_header("Milliseconds an image", "Path", "Side", "sklilp", "Peer", "Ratio")
    for name, side, count, call, time_peer in comparisons():
        if only in name:
            images = call.pictures(count, side)
            ours = warm_time(call.bind(images), budget=1) / count
            show(name, str(side), ours, time_peer(images))
    if only in (name := "Joint statistics, features, all sizes different"):
        show(name, "131-330", *different_sizes())
