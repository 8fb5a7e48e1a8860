"""Reading the XML that a debug build of HotSpot writes for the Ideal Graph Visualizer, and judging C2's schedules."""
