"""The peer of `ImageIndex`: OpenCV's SIFT, an inverted file from faiss, and RANSAC."""

import cv2
import faiss
import numpy as np

# An image keeps its strongest, however faint: at the default floor on contrast, SIFT
# finds too few in fields and water.
N_KEYPOINTS = 1000
N_NEIGHBOURS = 5  # of each keypoint
N_PROBES = 16
N_VERIFIED = 10  # images with the most votes
LEAST_INLIERS = 4
KEYPOINTS_PER_LIST = 1000


class SiftIndex:
    """Keypoints vote for images, and a similarity is fitted in the likeliest."""

    def __init__(self):
        cv2.setNumThreads(1)
        faiss.omp_set_num_threads(1)
        self.sift = cv2.SIFT_create(N_KEYPOINTS, contrastThreshold=0)

    def fit(self, paths):
        read = (cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths)
        points, descriptors = zip(*map(self.describe, read), strict=True)
        self.images = np.repeat(np.arange(len(paths), dtype="i4"), [*map(len, points)])
        self.points, descriptors = np.concatenate(points), np.concatenate(descriptors)

        # SIFT's descriptors are whole bytes, so this quantiser loses nothing.
        n_lists = max(1, len(descriptors) // KEYPOINTS_PER_LIST)
        kind = faiss.ScalarQuantizer.QT_8bit_direct
        self.lists = faiss.IndexIVFScalarQuantizer(
            faiss.IndexFlatL2(128), 128, n_lists, kind, faiss.METRIC_L2, False
        )
        self.lists.nprobe, self.lists.cp.niter = N_PROBES, 10
        sample = np.random.default_rng(0).choice(descriptors, 40 * n_lists)
        self.lists.train(sample.astype(np.float32))
        for part in np.array_split(descriptors, 16):
            self.lists.add(part.astype(np.float32))
        return self

    @property
    def nbytes(self):
        lists = faiss.serialize_index(self.lists)
        return lists.nbytes + self.points.nbytes + self.images.nbytes

    def describe(self, image):
        keypoints, descriptors = self.sift.detectAndCompute(image, None)
        if not keypoints:
            return np.empty((0, 2), np.float32), np.empty((0, 128), np.uint8)
        return cv2.KeyPoint_convert(keypoints), descriptors.astype(np.uint8)

    def find(self, crop):
        """Return the (image, row, col) of a crop's centre, or None."""
        points, descriptors = self.describe(crop)
        if len(points) < LEAST_INLIERS:
            return None
        _, near = self.lists.search(descriptors.astype(np.float32), N_NEIGHBOURS)
        asked, ranks = np.nonzero(near >= 0)
        stored = near[asked, ranks]
        votes = np.bincount(self.images[stored], 1 / (1 + ranks))
        best, most = None, LEAST_INLIERS - 1
        for image in np.argsort(-votes)[:N_VERIFIED]:
            here = self.images[stored] == image
            if here.sum() <= most:
                continue
            source, target = points[asked[here]], self.points[stored[here]]
            matrix, inliers = cv2.estimateAffinePartial2D(source, target)
            if matrix is None or not 0.5 < np.hypot(*matrix[0, :2]) < 2:
                continue
            if (count := inliers.sum()) > most:
                col, row = matrix @ [
                    (crop.shape[1] - 1) / 2,
                    (crop.shape[0] - 1) / 2,
                    1,
                ]
                best, most = (image, row, col), count
        return best
