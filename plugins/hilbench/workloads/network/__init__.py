"""Workloads that measure the network."""
