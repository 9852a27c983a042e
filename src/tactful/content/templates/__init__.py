"""Users' templates: reading and checking a folder, choosing a file, and rendering it in a sandbox."""
