"""`docsaga.Client`, the Python interface."""
