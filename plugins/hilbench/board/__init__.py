"""What a board is and can be told: facts, tools, tuning and systems."""
