"""Turns documents into Markdown and pictures, and delivers them everywhere or nowhere."""
