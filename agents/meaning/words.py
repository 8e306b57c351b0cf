"""The words of a text: their stems, their language, and the names and numbers among them."""

import re
import unicodedata

STEM = 5
_ENGLISH = frozenset(
    """
    a about after again all also an and any are as at be been before being both but by can could did do does
    for from get had has have he her here him his how however i if in into is it its just many may meanwhile
    me more most my new no not now of off on one or other our out over said say says several she so some
    than that the their them then there these they this to too up us was we were what when where which while
    who why will with would you your
    """.split()  # noqa: SIM905
)
# Common in a language that is written in Latin letters, and no word of English.
_FOREIGN = (
    frozenset(
        """
    der das und ist nicht ein eine einen für mit von auf dem den im zu zum zur sich bei nach aus über wird
    ich le les des du une et est pour dans sur pas avec au aux qui que je de la el los las del una por para
    con es en y se il di che della gli non sono os da do um uma não em na het een van voor niet och att är
    på og til ikke się nie jest oraz że je ve bir için ile ja että yang dan untuk và của
    """.split()  # noqa: SIM905
    )
    - _ENGLISH
)
_FOREIGN_HEADING = re.compile(r"\b(?:interessen|themen|intérêts?|intereses|interesses|interessi)\b", re.I)
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"(?=([{_UNSPACED}]{{2}}))|([^\W_{_UNSPACED}]+)")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_THOUSANDS = re.compile(r",(?=\d{3}\b)")
_NUMBER_WORDS = """
    two three four five six seven eight nine ten eleven twelve twenty thirty forty fifty sixty seventy
    eighty ninety dozen dozens hundred hundreds thousand thousands million millions billion billions
    trillion
    """.split()  # noqa: SIM905
_DIGITS = dict(zip(_NUMBER_WORDS, map(str, range(2, 13)), strict=False))
_SENTENCE_END = re.compile(r"(?<=[^\W\dA-Z]{2}[.!?])\s+(?![a-z])|(?<=\d[.!?])\s+(?=[A-Z])|(?<=[。！？])")


def _words(text: str) -> list[str]:
    """Returns the words as they are written. In a script without spaces, each two letters count as one."""
    return [pair or word for pair, word in _WORD.findall(unicodedata.normalize("NFKC", text))]


def stems(text: str) -> set[str]:
    """Returns the beginning of each word that says something."""
    said = (word for word in _words(text.casefold()) if word not in _ENGLISH and word not in _FOREIGN)
    return {word.removesuffix("s")[:STEM] for word in said if len(word) > 1}


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def is_foreign(text: str) -> bool:
    """Says whether the text shows that it isn't English. A few bare names show nothing."""
    letters = [letter for letter in text if letter.isalpha()]
    if sum(letter > "\u024f" for letter in letters) > len(letters) / 3:
        return True
    words = _words(text)
    # A capital may be a name's, as in Los Angeles.
    signs = sum(word in _FOREIGN or (word.islower() and not word.isascii()) for word in words)
    signs += 2 * bool(_FOREIGN_HEADING.search(text))
    return signs >= 2 and signs > sum(len(word) > 2 and word.casefold() in _ENGLISH for word in words)


def _numbers(text: str) -> set[str]:
    spelt = {_DIGITS.get(word, word) for word in _words(text.casefold()) if word in _NUMBER_WORDS}
    return spelt | set(_NUMBER.findall(_THOUSANDS.sub("", unicodedata.normalize("NFKC", text))))


def unsupported(text: str, source: str) -> set[str]:
    """Returns the names and numbers in `text` that `source` lacks. Any word with a capital may be a name."""
    known = {word.removesuffix("s") for word in [*_words(source.casefold()), *_ENGLISH]}
    capitalised = (word for word in _words(text) if word != word.lower())
    names = {word for word in capitalised if word.casefold().removesuffix("s") not in known}
    return {name for name in names if name.casefold() not in _NUMBER_WORDS} | _numbers(text) - _numbers(
        source
    )
