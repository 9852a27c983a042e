"""`/sources/{name}`: what other programs post in their own format, turned into events."""
