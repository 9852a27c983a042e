"""Inboxes as server-sent events, and the presence that follows from them."""
