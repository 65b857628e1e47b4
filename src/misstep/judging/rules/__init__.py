"""An agent's instructions as rules, and a conversation checked against them one by one."""
