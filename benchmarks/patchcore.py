"""PatchCore (Roth et al., CVPR 2022) on layers 2 and 3 of ResNet-18, at full size."""

from itertools import islice

import numpy as np
from scipy import ndimage

from benchmarks.networks import as_batch, resnet18_layers

CORESET = 2000
MOST_CANDIDATES, PROJECTED = 30_000, 128  # for the greedy choice of the coreset


class PatchCore:
    def fit(self, images):
        import torch

        rows = torch.cat([self.patches(image).flatten(0, 1) for image in images])
        random = torch.Generator().manual_seed(0)
        rows = rows[torch.randperm(len(rows), generator=random)[:MOST_CANDIDATES]]
        small = rows @ torch.randn(rows.shape[1], PROJECTED, generator=random)
        squares = small.square().sum(1)
        chosen, nearest = [0], torch.full((len(rows),), torch.inf)
        for _ in range(min(CORESET, len(rows)) - 1):
            last = chosen[-1]
            nearest = nearest.minimum(
                squares + squares[last] - 2 * (small @ small[last])
            )
            chosen.append(int(nearest.argmax()))
        self.bank = rows[chosen]
        return self

    def anomaly_maps(self, images):
        return [self.anomaly_map(image) for image in images]

    def anomaly_map(self, image):
        import torch
        from torch.nn.functional import interpolate

        patches = self.patches(image)
        rows = patches.flatten(0, 1)
        partial = torch.addmm(self.bank.square().sum(1), rows, self.bank.T, alpha=-2)
        distances = (partial.amin(1) + rows.square().sum(1)).clamp(min=0).sqrt()
        cells = distances.reshape(1, 1, *patches.shape[:2])
        heat = interpolate(cells, image.shape[:2], mode="bilinear")[0, 0]
        return ndimage.gaussian_filter(np.asarray(heat), 4)

    @staticmethod
    def patches(image):
        """Return (h / 8, w / 8, 384)."""
        import torch
        from torch.nn.functional import avg_pool2d, interpolate

        layers = islice(resnet18_layers(as_batch(image, resize=False)), 1, 3)
        second, third = (avg_pool2d(layer, 3, 1, 1) for layer in layers)
        third = interpolate(third, second.shape[2:], mode="bilinear")
        return torch.cat([second, third], 1)[0].permute(1, 2, 0)
