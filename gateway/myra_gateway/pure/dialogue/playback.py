"""Where the client is in an answer's clips: by its reports, and between or without them by the clips' lengths."""

from dataclasses import dataclass

from myra_gateway.pure.dialogue.inputs import ClipSent

# How long after its estimated end a client that reports may still start an answer's last clip.
_LATE_START_S = 3.0
# The recogniser is told of a clip this long before it plays, and again if it then moves by more than it searches.
_NOTICE_S = 1.0
_MOVED_S = 0.15


@dataclass
class Placed:
    clip: ClipSent
    starts_at: float

    @property
    def ends_at(self) -> float:
        return self.starts_at + self.clip.duration_s


class Playback:
    def __init__(self, *, is_reported: bool) -> None:
        self.clips: list[Placed] = []
        self.is_reported = is_reported
        self.paused_at: float | None = None
        self._started = self._finished = self._foretold = 0

    @property
    def ends_at(self) -> float | None:
        """When the clips so far will have been played, or None while that is put off by a pause."""
        if self._finished == len(self.clips):
            return self.clips[-1].ends_at if self.clips else 0.0
        if self.paused_at is not None:
            return None
        is_overdue = self.is_reported and self._started < len(self.clips)
        return self.clips[-1].ends_at + _LATE_START_S * is_overdue

    def add(self, clip: ClipSent, now: float) -> None:
        self.clips.append(Placed(clip, max([self._time(now), *(last.ends_at for last in self.clips[-1:])])))

    def report(self, seq: int, *, finished: bool, now: float) -> None:
        """One that is repeated, goes back or names a clip that was not sent is ignored."""
        if not (self._finished if finished else self._started) <= seq < len(self.clips):
            return
        self.is_reported = True
        if seq + 1 >= self._started:
            self._move(seq, self._time(now) - self.clips[seq].clip.duration_s * finished, retell=not finished)
        self._started, self._finished = max(self._started, seq + 1), seq + finished

    def pause(self, now: float) -> None:
        self.paused_at = now

    def resume(self, now: float) -> None:
        paused_at, self.paused_at = self._time(now), None
        for seq in range(self._finished, len(self.clips)):
            if self.clips[seq].ends_at > paused_at:
                self._move(seq, self.clips[seq].starts_at + now - paused_at)
                break

    def started(self, now: float) -> int:
        """How many clips have been heard, if only in part."""
        return self._started if self.is_reported else sum(each.starts_at <= self._time(now) for each in self.clips)

    def upcoming(self, now: float) -> list[Placed]:
        """The clips that are about to play, or have moved since they were last given."""
        first = self._foretold
        while self.paused_at is None and self._foretold < len(self.clips):
            if self.clips[self._foretold].starts_at > now + _NOTICE_S:
                break
            self._foretold += 1
        return [each for each in self.clips[first : self._foretold] if each.ends_at > now]

    def _time(self, now: float) -> float:
        return now if self.paused_at is None else self.paused_at

    def _move(self, seq: int, starts_at: float, *, retell: bool = True) -> None:
        if abs(starts_at - self.clips[seq].starts_at) > _MOVED_S:
            self._foretold = min(self._foretold, seq if retell else seq + 1)
        for each in self.clips[seq:]:
            each.starts_at, starts_at = starts_at, starts_at + each.clip.duration_s
