"""The reader for OpenDocument texts, spreadsheets and presentations."""
