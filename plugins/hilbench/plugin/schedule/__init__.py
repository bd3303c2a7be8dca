"""pytest's side of the schedule. `hooks` loads the rest only for a run that has a place."""
