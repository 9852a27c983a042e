"""The loop that drives fan-out, sending and tasks. `crew.py` assembles a worker, and `worker.py` runs it."""
