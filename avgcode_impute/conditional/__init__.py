"""The default method's best guesses."""
