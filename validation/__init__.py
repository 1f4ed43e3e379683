"""Long checks against independent methods. Each module with `checks()` is one part."""
