"""Interrupt latency: the workload, and the kernel module that answers each edge."""
