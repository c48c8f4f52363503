"""Reads scanned pages: with Tesseract where it is installed, and else with RapidOCR."""
