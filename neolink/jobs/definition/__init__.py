"""What a job is: its definition, how a call may change it, and the file that states it."""
