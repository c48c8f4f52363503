"""What the readers of all spreadsheet formats share: rows of cells, and finding the tables in them."""
