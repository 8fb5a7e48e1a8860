"""Schedulers, a module each."""
