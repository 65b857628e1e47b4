"""`misstep backup` and `misstep restore`. A backup is one SQLite file, whichever database it came from."""
