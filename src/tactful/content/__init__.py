"""What a message says: combined text, built-in wording, the default email, and users' templates."""
