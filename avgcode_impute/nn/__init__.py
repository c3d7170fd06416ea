"""Layers with a member axis, and the one training loop."""
