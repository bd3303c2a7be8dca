"""Simulated instruments behind their real protocols, wired to a virtual board."""
