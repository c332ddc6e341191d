"""The three splits, and the names that data sets give them."""

SPLITS = ("train", "val", "test")
SYNONYMS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}


def split_named(word: str) -> str | None:
    word = word.casefold()
    return word if word in SPLITS else SYNONYMS.get(word)
