"""The forms of the rule language. Each says what it means in plain words, and decides it for a conversation."""
