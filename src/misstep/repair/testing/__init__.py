"""Putting test cases to a real agent and deciding how it did. No database, so the server and CI decide alike.

cases.Case                    what the person says, and what is expected
targets/                      the agent under test, one kind a file
playing.play_case             case + target -> `Play`: the runs, or why there are none
assessing.assess              `Play` + case + `Standards` -> `AttemptResult`
running.run_cases             both, for many cases, with repeats and bounded concurrency
comparing.compare             two `SuiteResult`s -> what changed, regressions first
converting                    to and from a replay's case
case_files, suite_files       CSV and JSON Lines of cases; the suite file of `misstep test`
suite_writing, junit          a suite as that file; a test run as JUnit XML
generating, grounding         rules -> cases that push against them, set in a recorded run where there is one
"""
