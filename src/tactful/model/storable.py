"""Making text from outside safe to store, such as a provider's reply or an exception's message."""


def storable(text: str) -> str:
    """Replaces halves of surrogate pairs, which are not UTF-8, and drops NULs, which PostgreSQL refuses."""
    return text.encode(errors="replace").decode().replace("\0", "")
