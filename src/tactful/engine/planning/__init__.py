"""From accepted events to waiting messages, and their replanning. The decisions are in `rules/`."""
