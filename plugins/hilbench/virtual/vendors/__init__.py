"""What makes a virtual board behave like one model, after its maker's sources."""
