"""A team's own nodes, measured from outside."""
