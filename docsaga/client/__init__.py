"""The one way in. The command line and HTTP parse, call the client, and show what it gives."""
