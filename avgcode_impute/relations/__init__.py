"""What holds between the columns of a table, and keeping it in the fills."""
