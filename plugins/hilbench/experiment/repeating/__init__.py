"""Experiments that are made of many measurements and leave one record: comparisons and searches."""
