"""What happens to an event: intake, fan-out, dispatch, and the calls that change what waits."""
