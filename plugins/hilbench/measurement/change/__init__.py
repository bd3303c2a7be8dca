"""How much one side differs from another, and how well that is known."""
