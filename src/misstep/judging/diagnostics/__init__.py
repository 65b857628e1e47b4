"""Diagnostic reports: how healthy a conversation was, with proof and with what to do about it."""
