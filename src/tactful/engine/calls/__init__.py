"""What each public call does. `perform.py` is their table, and `intake.py` accepts an event."""
