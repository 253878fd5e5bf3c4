"""What a call used: its tokens, and the parts of the repository that it read."""

from collections.abc import Iterable

from pydantic import Field

from graphlemon_dagster.core.values import Value

# The prices of Claude's models keep these proportions to that of an uncached input token.
CACHE_WRITE_PRICE, CACHE_READ_PRICE, OUTPUT_PRICE = 1.25, 0.1, 5


class Tokens(Value):
    uncached: int = 0
    cache_write: int = 0
    cache_read: int = 0
    output: int = 0

    @property
    def sent(self) -> int:
        return self.uncached + self.cache_write + self.cache_read

    @property
    def cached_share(self) -> float:
        """The part of the input that the prompt cache served."""
        return self.cache_read / self.sent if self.sent else 0

    @property
    def weight(self) -> float:
        """The number of uncached input tokens that would cost the same."""
        cached = CACHE_WRITE_PRICE * self.cache_write + CACHE_READ_PRICE * self.cache_read
        return self.uncached + cached + OUTPUT_PRICE * self.output


def total(counts: Iterable[Tokens]) -> Tokens:
    listed = list(counts)
    return Tokens(**{name: sum(getattr(c, name) for c in listed) for name in Tokens.model_fields})


class Usage(Value):
    tokens: Tokens = Field(default_factory=Tokens)
    # How often the model replied. With no reply, there is no session to continue.
    replies: int = 0
    # How many tokens the conversation gained, from its first request to its longest.
    grown_by: int = 0
    # `claude` replaced the conversation so far by a summary, as it does when that grows too long.
    was_compacted: bool = False


class Excerpt(Value):
    """Lines of a file, counted from 1. The last may lie past the file's end."""

    path: str
    first: int
    last: int
