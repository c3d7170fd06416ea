"""What a table's columns are, and the way to tensors and back."""
