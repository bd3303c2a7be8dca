"""A user's own program, as a workload or a load."""
