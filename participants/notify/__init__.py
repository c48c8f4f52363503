"""Posts outcomes to webhooks."""
