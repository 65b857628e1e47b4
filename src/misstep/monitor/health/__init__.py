"""The diagnostic reports of stored sessions, and each agent's rolling health."""
