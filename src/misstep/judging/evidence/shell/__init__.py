"""What a coding agent's commands show, and what it claims about them.

Commands, summaries and wording are listed in the TOML files here, so that another tool needs only a line there.
"""
