"""Readers for network tools."""
