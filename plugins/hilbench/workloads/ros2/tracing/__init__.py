"""Follows each message through unmodified nodes, from the events of a preloaded tracer."""
