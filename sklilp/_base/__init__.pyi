from ._crops import map_windows, window_centres
from ._estimator import ImageEstimator, check_input_features
from ._expected import Expected, Extractor
from ._saved import SavedEstimator
from ._transformer import ImageTransformer
from ._union import transform_maps, transform_regions

__all__ = [
    "Expected",
    "Extractor",
    "ImageEstimator",
    "ImageTransformer",
    "SavedEstimator",
    "check_input_features",
    "map_windows",
    "transform_maps",
    "transform_regions",
    "window_centres",
]
