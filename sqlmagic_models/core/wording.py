"""Phrases that many messages share."""

_PLURALS = {"analysis": "analyses", "saved query": "saved queries"}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else _PLURALS.get(noun, noun + 's')}"
