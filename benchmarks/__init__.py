"""Timings, as ratios measured side by side. Each module with `measurements()` is one part."""
