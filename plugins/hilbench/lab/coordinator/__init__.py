"""Places and reservations at labgrid's coordinator."""
