"""What the user states: bounds, shifts, gates and formulas."""
