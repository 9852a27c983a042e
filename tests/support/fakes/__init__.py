"""Strict local stand-ins for every provider. See `base.Fake` for what they share."""
