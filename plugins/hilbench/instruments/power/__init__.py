"""Power meters: bench supplies and multimeters."""
