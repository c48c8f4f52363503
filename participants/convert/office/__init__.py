"""Office Open XML: a reader each for Word, Excel and PowerPoint, and what the three share."""
