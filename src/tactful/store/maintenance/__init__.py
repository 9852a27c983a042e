"""Work on the database as a whole: pruning, erasure and copying."""
