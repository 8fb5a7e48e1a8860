"""HotSpot's C2 as a target, judged by running what it compiles."""
