"""Which targets an environment or the desk options describe."""
