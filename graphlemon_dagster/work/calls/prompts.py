"""Renders prompts, and quotes the texts that go into them."""

from html import escape
from pathlib import Path

from graphlemon_dagster.core.secrets import Secrets
from graphlemon_dagster.work.rendering import Templates

# About half of a model's context, which leaves the rest for its work.
MOST_INLINE_BYTES = 400_000
# A session is referred back to a text that it has seen, unless the text is shorter than this.
SHORTEST_NOT_REPEATED = 300

render_prompt = Templates("graphlemon_dagster.work.calls").render


class Quoter:
    """Puts texts between tags. A text that the prompt has no room for is written to a file."""

    def __init__(self, input_folder: Path, secrets: Secrets, used: int, told: str) -> None:
        """`used` is the bytes already taken, and `told` is what the session has been sent."""
        self._secrets, self._told = secrets, told
        self._input_folder, self._room, self._files = input_folder, MOST_INLINE_BYTES - used, 0

    def __call__(self, tag: str, text: str, most: int = MOST_INLINE_BYTES, **labels: object) -> str:
        text = self._secrets.mask(text)
        size = len(text.encode())
        if size > SHORTEST_NOT_REPEATED and tagged(tag, text, **labels) in self._told:
            text = "As you were given it above."
        elif size > min(most, self._room):
            self._files += 1
            file = self._input_folder / f"{self._files}-{tag}.txt"
            file.write_text(text, encoding="utf-8")
            text = f"This is {size:,} bytes long, so it is in a file. Read it: {file}"
        else:
            self._room -= size
        return tagged(tag, text, **labels)


def tagged(tag: str, text: str, **labels: object) -> str:
    """Wraps a text in a tag. The tag's name is changed if the text could close it."""
    while f"</{tag}>" in text:
        tag += "_"
    attributes = "".join(f' {name}="{escape(str(v))}"' for name, v in labels.items() if v)
    return f"<{tag}{attributes}>\n{text.removesuffix(chr(10))}\n</{tag}>"
