"""What every row runs on: receivers, processes and databases."""
