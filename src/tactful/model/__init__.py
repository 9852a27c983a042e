"""The vocabulary: what callers say, what is stored, what comes back."""
