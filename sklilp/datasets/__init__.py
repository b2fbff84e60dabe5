"""Seeded images with known content."""
