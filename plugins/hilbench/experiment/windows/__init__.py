"""Reads the windows of a run as they arrive, checks each, and adds them up to one record."""
