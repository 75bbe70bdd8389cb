"""What was asked of a model."""

from msgspec import Struct

from desklane.text import counted


class Usage(Struct, kw_only=True):
    """`calls` counts every request, retries too. `cached` counts the answers that needed none."""

    calls: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def __str__(self) -> str:
        tokens = f"{self.input_tokens} tokens in, {self.output_tokens} out"
        return f"{counted(self.calls, 'call')}, {self.cached} from the cache, {tokens}"
