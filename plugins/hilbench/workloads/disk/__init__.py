"""Workloads that measure storage."""
