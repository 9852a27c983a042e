"""The loop that drives fan-out, sending and tasks. `factory.py` assembles a worker, and `worker.py` runs it."""
