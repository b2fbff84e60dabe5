"""Scores for statistics, reconstructions and detections."""
