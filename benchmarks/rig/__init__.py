"""What every row runs on: receivers, processes, databases and the clock."""
