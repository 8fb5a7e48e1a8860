"""The phases and schedulers under test."""
