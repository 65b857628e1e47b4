"""The assistant. It is a client of the operations, with the asker's role and no other way to the data."""
