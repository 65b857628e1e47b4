"""Code Mode: a model's JavaScript, which batches read tools, in a child process with no files and no network."""
