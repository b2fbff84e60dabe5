"""Every timing in the docs: ``python -m benchmarks.speed``."""
