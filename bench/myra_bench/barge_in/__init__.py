"""What stops an answer that is being played, how soon, and what does not."""
