"""The `myra-voice` command. Internal."""
