"""Readers of disk benchmarks."""
