"""Pictures of coefficients, clusters and detections."""
