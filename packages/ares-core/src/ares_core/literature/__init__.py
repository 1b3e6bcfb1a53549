"""Literature: what was found, what was kept, and whether it is real."""
