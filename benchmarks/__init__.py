"""Side-by-side timings and accuracy figures: `python -m benchmarks --data FOLDER [part ...]`."""

RACES = ("job", "measures", "classes", "pairs")  # against GDS
