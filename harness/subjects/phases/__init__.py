"""Floating-read phases, a module each."""
