"""The default method's draws."""
