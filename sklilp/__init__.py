"""Complex-wavelet image features for scikit-learn."""

__version__ = "0.1.0"
