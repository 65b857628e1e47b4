"""`misstep backup` and `misstep restore`."""
