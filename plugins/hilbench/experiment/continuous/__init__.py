"""Long runs whose jobs go on through all the windows, with no gap and no restart."""
