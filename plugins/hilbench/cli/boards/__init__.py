"""The commands that lock a board."""
