"""Errors, threads, progress, saved files and colours."""
