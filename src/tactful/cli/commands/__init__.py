"""Each command's options and help. These modules load for every `--help`, so they import little."""
