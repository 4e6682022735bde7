"""A written sentence as a person would say it. espeak-ng reads digits too, but not their case, gender or purpose."""

from myra_gateway.pure.speakable.wording.sentence import say

__all__ = ["say"]
