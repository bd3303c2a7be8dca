"""Exclusive use of targets, on this host and at the coordinator."""
