"""How long things are kept, and deleting a whole agent. It stands above the features that can pin a run."""
