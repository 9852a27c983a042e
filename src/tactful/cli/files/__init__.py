"""Reading the files that users hand to commands."""
