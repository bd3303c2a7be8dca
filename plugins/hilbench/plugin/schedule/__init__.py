"""pytest's side of the schedule. `hilbench.plugin.schedule.hooks` loads it only for a run that has a place."""
