"""Fill the gaps in tables with autoencoders. Start with `impute`."""
