"""Whether one user's heavy requests delay another's call, on a large SQLite database."""
