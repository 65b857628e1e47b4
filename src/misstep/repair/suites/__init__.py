"""Named, versioned sets of cases, and the test runs that put them to an agent.

catalog                      suites, versions and cases; `PINNED_RUNS` are the runs that retention has to spare
choosing, from_rules         cases from runs, and cases that push against the rules
targets                      where an agent under test can be reached
starting, attempting         a test run, and the job that plays and grades each attempt
keeping                      storing a graded attempt, and ending the test run
views, comparisons, coverage what came of it
changes                      the cases from runs as a replay, with a change and without it

What is decided about a case is decided in `repair.testing`, which `misstep test` uses too.
"""
