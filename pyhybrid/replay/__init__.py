"""Work on batches that is recorded once per size, and then runs without Python."""
