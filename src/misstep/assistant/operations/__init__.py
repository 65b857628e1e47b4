"""The operations that the assistant adds."""
