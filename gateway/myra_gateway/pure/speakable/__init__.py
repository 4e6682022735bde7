"""A chat model's deltas in, sentences that a synthesiser can read out.

markup      takes out what is not prose, and remembers where each remaining character came from
boundaries  cuts that plain text into sentences
wording     spells out numbers, units and abbreviations
"""

from myra_gateway.pure.speakable.splitter import Sentence, Splitter

__all__ = ["Sentence", "Splitter"]
