"""Moves a board from one of its systems to another, and back if a candidate crashes."""
