"""Whether a metric is worse than its history, and since when."""
