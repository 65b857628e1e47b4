"""What every command's exit code means. When several apply, the highest is given."""

OK = 0
FOUND_FAILURE = 1  # the command did its work, and the answer is bad: failing runs or cases, or an unwell installation
INCOMPLETE = 2  # it could not do all of its work. Typer gives the same for a wrong option
INTERRUPTED = 130  # as a shell reports SIGINT
CLOSED_PIPE = 141  # as a shell reports SIGPIPE; Typer's own 1 would read as a failure found
