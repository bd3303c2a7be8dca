"""Recorded input for nodes, and what recording costs."""
