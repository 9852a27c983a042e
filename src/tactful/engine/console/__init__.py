"""What the operator's console and the metrics ask of the engine."""
