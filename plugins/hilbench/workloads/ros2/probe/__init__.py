"""hilbench's own latency probe."""
