"""Why a file gives no audio."""


class UnreadableAudio(Exception):
    """The message completes "The file ..."."""


class NoAudio(UnreadableAudio):
    """It is not a recording at all."""


class AudioTooLong(Exception):
    pass
