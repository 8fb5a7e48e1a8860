"""Many programs: engines, workers, shards and the output folder."""
