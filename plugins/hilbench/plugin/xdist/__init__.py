"""Board tests under pytest-xdist. `hooks` loads the rest only for a run that has a place and workers."""
