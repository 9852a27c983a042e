"""What each public call does. `perform.py` carries one out, and `intake.py` accepts an event."""
