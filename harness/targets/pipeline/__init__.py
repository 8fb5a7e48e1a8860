"""The default target: a floating-read phase, clean-up and a scheduler, judged by the oracles."""
