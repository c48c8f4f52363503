"""The command line. A command imports what it alone needs inside its function, so that every other starts quickly."""

from docsaga.wiring.process import tune_gc

tune_gc()
