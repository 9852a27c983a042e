"""Every decision, as a function of facts. Nothing here does I/O or reads a clock."""
