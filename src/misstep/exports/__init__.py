"""Reports as documents to pass on: a session, an agent's week and a test run."""
