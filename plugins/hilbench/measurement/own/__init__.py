"""Figures that a user's program printed, or that a test measured itself."""
