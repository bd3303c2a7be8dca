"""Who asks for a target, what that target physically is, and why it may be unavailable."""
