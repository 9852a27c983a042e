"""What happens to an event: `calls` accepts it, `planning` fans it out, `sending` delivers, and `workers` drives."""
