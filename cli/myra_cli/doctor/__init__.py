"""`myra-voice doctor`: what is wrong with a set-up, and how to mend it. Downloads nothing and changes nothing."""
