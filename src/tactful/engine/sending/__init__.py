"""A message from due to recorded: claim, compose, send, record. `channel_queue.py` ties these together."""
