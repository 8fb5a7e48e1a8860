"""Pictures of schedules, for any target that has graphs."""
