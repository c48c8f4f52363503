"""A seeded simulation of the real mirror, over a real folder that made-up people use."""
