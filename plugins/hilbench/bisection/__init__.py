"""Finds the commit that made a figure worse, for `hilbench bisect`."""
