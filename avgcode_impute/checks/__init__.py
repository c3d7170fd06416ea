"""Did it work, and what if."""
