"""`Tactful` and `AsyncTactful`: the public calls, each written once."""
