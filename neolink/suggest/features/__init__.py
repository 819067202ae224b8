"""The features of pairs. Training and serving share this code."""
