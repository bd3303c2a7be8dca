"""Board tests under pytest-xdist."""
