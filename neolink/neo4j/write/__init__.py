"""From result tables to the database: only the difference, and only what the job owns."""
