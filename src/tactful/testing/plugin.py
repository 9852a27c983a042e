"""The `tactful` fixture for pytest."""
