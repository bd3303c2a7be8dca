"""Parts of the cost of processes: their memory over time, and the descendants that snapshots miss."""
