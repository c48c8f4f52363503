"""Counts the tokens of a text as an embedding model does."""

from pathlib import Path

from tokenizers import Tokenizer

from docsaga.participants.errors import UnhealthyError

FILE_NAME = "tokenizer.json"
MAX_CHARACTERS_A_TOKEN = 32
"""A text that is longer than this allows is taken to be over the limit, and is not tokenized whole."""


class TokenCounter:
    def __init__(self, name: str, max_tokens: int) -> None:
        self._tokenizer = _load(name)
        # A model's file often cuts every text down to a length, or fills it up to one.
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self.room: int = max_tokens - len(self._tokenizer.encode("").ids)
        """What is left for the text, besides the special tokens around it."""

    def __call__(self, text: str) -> int:
        if len(text) > MAX_CHARACTERS_A_TOKEN * self.room:
            return len(text)
        return len(self._tokenizer.encode(text, add_special_tokens=False).ids)


def _load(name: str) -> Tokenizer:
    """A model's file is downloaded once, and is then read from Hugging Face's cache."""
    try:
        if name.endswith(".json"):
            return Tokenizer.from_file(str(Path(name).expanduser()))
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        cached = try_to_load_from_cache(name, FILE_NAME)
        return Tokenizer.from_file(cached if isinstance(cached, str) else hf_hub_download(name, FILE_NAME))
    except Exception as error:  # The library raises nothing more particular for a bad file.
        message = (
            f"The tokenizer {name} cannot be loaded ({type(error).__name__}). Set convert.chunk_tokenizer to the path "
            f"of a {FILE_NAME}, or to a model on Hugging Face that has one and that this machine can download."
        )
        raise UnhealthyError("models_unavailable", message, acted=False) from None
