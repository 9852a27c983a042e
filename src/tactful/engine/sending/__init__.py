"""A message from due to recorded: claim, compose, send, record. `outlet.py` ties these together."""
