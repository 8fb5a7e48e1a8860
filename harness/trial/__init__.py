"""One program through the subjects: verdicts, divergences, attribution, reduction."""
