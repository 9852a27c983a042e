"""One module for each table: its rows, and the statements that read and change them."""
