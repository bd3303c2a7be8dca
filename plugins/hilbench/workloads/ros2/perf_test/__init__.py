"""Apex.AI's performance_test."""
