"""The logs of coding agents. A log is a session, and each prompt of the person begins a run."""
