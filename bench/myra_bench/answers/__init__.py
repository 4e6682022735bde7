"""Whether a running stack answers rightly: questions with checkable answers, through the path of a spoken turn."""
