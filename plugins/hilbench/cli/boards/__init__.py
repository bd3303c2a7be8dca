"""The commands that hold a board."""
