"""Rows that belong together: repeated visits, and patients within centres."""
