"""Judging the model and its baselines on hidden links."""
