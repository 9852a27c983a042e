"""Each module is a program with two roles: `produce` makes the calls, and `work` delivers."""
