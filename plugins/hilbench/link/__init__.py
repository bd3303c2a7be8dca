"""Bytes and commands over SSH or a console."""
