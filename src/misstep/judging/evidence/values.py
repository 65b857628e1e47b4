"""The exact values in a text: identifiers, amounts, dates, times and other numbers."""

import re
import unicodedata
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, lru_cache
from operator import attrgetter
from string import ascii_letters, ascii_lowercase

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.language import Language, language, words_of

_LONGEST_NUMBER = 15  # digits that a float holds exactly; anything longer is an identifier
_CONTEXT = 24  # characters on either side of a number that may say what it is


class Sort(StrEnum):
    IDENTIFIER = "identifier"
    CONTACT = "contact detail"
    AMOUNT = "amount"
    PERCENTAGE = "percentage"
    DATE = "date"
    TIME = "time"
    NUMBER = "number"


@dataclass(kw_only=True, slots=True)
class Value:
    sort: Sort
    text: str
    start: int
    # What it may mean: both readings of "1,250", month * 100 + day for a date, minutes since midnight for a time.
    numbers: tuple[float, ...] = ()

    @property
    def end(self) -> int:
        return self.start + len(self.text)


# Starts at a digit, which the engine finds quickly; letters before it are picked up afterwards.
_FROM_DIGIT = lazy_pattern(
    r"[0-9][0-9A-Za-z_]{0,80}(?:(?:[-.,:/]|[ \u00a0\u202f'](?=[0-9]{3}(?![\w-])))[0-9][0-9A-Za-z_]{0,80}){0,8}"
)
_MYRIADS = frozenset("千万萬億亿")
_CODE_LETTERS = ascii_letters + "_-#"
_RANGE = lazy_pattern(r"([\d.,]+)-([\d.,]+)")
_CONTACT = lazy_pattern(
    r"https?://[^\s<>()\[\]\"'`*，。]{4,500}|(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+"
    r"|\[[a-z_]{2,20}:[0-9a-f]{8}\]",
    re.A,
)
_PHONE = lazy_pattern(r"(?:1-)?\d{3}[-.]\d{3}[-.]\d{4}|0\d{1,4}[- ]\d{3,4}[- ]\d{3,4}")
_SPACED_PHONE = lazy_pattern(
    r"(?:\+\d{1,3}(?:[ -]\(?\d{1,5}\)?){1,4}[ -]\d{2,8}|\(\d{3}\) ?\d{3}[ -]\d{4}|0\d{1,4} \d{3,4} \d{3,4}"
    r"|0\d{2,4} \d{6,8}|0\d(?: \d\d){4}|\+\d{10,14})(?![\w%]|[.,]\d)"
)
_SHORTEST_PHONE = 11  # characters; "+1 250 000" is a gain
_NUMBER = lazy_pattern(r"[0-9][0-9]*(?:[.,' \u00a0\u202f][0-9]+)*")
_GROUPED = lazy_pattern(r"[1-9]\d{0,2}(?:([.,' \u00a0\u202f])\d{2,3})*?(?:[.,' \u00a0\u202f]\d{3})(?:[.,](\d{1,2}))?")
_CURRENCIES = ("USD", "EUR", "GBP", "CHF", "JPY", "CAD", "AUD", "INR", "BRL", "MXN", "CNY", "SEK", "NOK", "DKK", "PLN")
_MONEY_BEFORE = lazy_pattern(rf"(?:[$€£¥₹₩]|\b(?:{'|'.join(_CURRENCIES)}))[ \u00a0]?$")
_MONEY_AFTER = lazy_pattern(
    rf"[ \u00a0\u202f]?(?:[€£$円元₽]|(?:{'|'.join(_CURRENCIES)}"
    r"|[Ee]uros?|dollars?|dólares|reais|pesos|yen|руб\w*|zł|kr)\b)"
)
_PERCENT = lazy_pattern(r"[ \u00a0\u202f]?(?:[%％]|per ?cent|por ciento|pour cent|Prozent|procent|por cento)")
_CLOCK = lazy_pattern(r"(\d\d?)(?:[:h](\d\d)(?::\d\d)?)?(?: ?([ap])\.?m\b)?", re.I)
_HALF_DAY = lazy_pattern(r" ?[ap]\.?m\b", re.I)
_ISO_DATE = lazy_pattern(r"(?<!\d)\d{4}[-/](\d\d?)[-/](\d\d?)(?!\d)|(\d\d?)月(\d\d?)日")
_SLASHED_DATE = lazy_pattern(r"(?<![\d/.])(\d\d?)(?!\.\d+/)[/.-](\d\d?)[/.-](?:\d{4}|\d\d)(?![\d/])")  # not 8.9/10
_DATE_LIKE = lazy_pattern(r"[\d/.][\d/.月日-]{3,}")  # far quicker to find in a long text than the two above
_DAY = lazy_pattern(r"(?<![0-9])[0-9][0-9]?(?![0-9])")
_LAST_DIGITS = lazy_pattern(r"(?:ending(?: in| with)?|ends in|terminad[ao] en|endend auf|[*•x]{3} ?)[ *]*$", re.I)
_ID_LABEL = lazy_pattern(
    r"\b(?:id|ref|reference|number|no|code|ticket|order|case|invoice|número|numéro|nummer|numero|código|référence)"
    r"(?: is| es| est| ist| è| é)?[ :*.#]{1,5}$",
    re.I,
)
_REGISTER = lazy_pattern(r"\b[A-Z]{2,6}:? $")  # PMID 35984306, PO 448120
# Public names that look like identifiers.
_WELL_KNOWN = lazy_pattern(
    r"(?:CVE|CWE|ISO|RFC|IEEE|IEC|SHA|AES|RSA|UTF|COVID|PEP|EN|DIN|ES|RTX|GTX|FY|CP|U?INT|BASE|[HRE]S(?=256))-?\d"
    r"|(?:x86_64|ed25519|x509|i18n|P-256|P-384)$",
    re.I,
)


def find_values(text: str, spoken: Language) -> list[Value]:
    """The values of a text, in order."""
    values = _contacts(text)
    if has_contacts := bool(values):
        text = _CONTACT.sub(lambda found: " " * len(found.group()), text)
    read_to = 0
    for found in _FROM_DIGIT.finditer(text):
        start, end = found.span()
        if start < read_to:
            continue
        if (text[start] == "0" or text[start - 1] in "+(") and (phone := _phone_at(text, start)):
            values.append(phone)
            read_to = phone.end
        else:
            values += _values_at(text, start, end, spoken)
    return sorted(values, key=attrgetter("start")) if has_contacts else values


@lru_cache(maxsize=4_096)
def parse_number(text: str) -> tuple[float, ...]:
    """What the digits may mean. "1,250" and "1.250" are a thousand and more, or one and a quarter."""
    if len(text) > _LONGEST_NUMBER + 6:
        return ()
    if text.isdigit():
        return (float(text),)
    readings = []
    if grouped := _GROUPED.fullmatch(text):
        cents = grouped.group(2) or ""
        whole = re.sub(r"\D", "", text[: -len(cents) - 1] if cents else text)
        readings.append(float(f"{whole}.{cents}0"))
    whole, point, fraction = text.replace(",", ".").partition(".")
    if point and whole.isdigit() and fraction.isdigit():
        readings.insert(len(readings) if "," in text else 0, float(f"{whole}.{fraction}"))
    return tuple(readings)


def numbers_in(text: str) -> set[float]:
    """Every number that a source may be taken to hold, however it is punctuated."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
    numbers: set[float] = set()
    for digits in set(_NUMBER.findall(text)):
        if digits.isdigit():
            numbers.add(float(digits[: _LONGEST_NUMBER * 2]))
            continue
        readings = parse_number(digits)
        numbers.update(readings)
        if not readings or "," in digits or " " in digits:  # also a list, as in a CSV row
            for piece in re.split(r"[, ]", digits):
                numbers.update(parse_number(piece) or map(float, re.findall(r"[0-9]{1,15}", piece)))
    return numbers


def dates_in(text: str, spoken: Language) -> set[float]:
    """Each day of the year that a text names, as month * 100 + day."""
    figures = " ".join(set(_DATE_LIKE.findall(text)))
    days = {float(int(a or c) * 100 + int(b or d)) for a, b, c, d in _ISO_DATE.findall(figures)}
    for first, second in _SLASHED_DATE.findall(figures):
        days |= {int(first) * 100.0 + int(second), int(second) * 100.0 + int(first)}
    words = words_of(text)
    for one in {spoken, language("en")}:
        if one.months.keys().isdisjoint(words):
            continue
        for day in _DAY.finditer(text):
            if month := _month_beside(text, day.start(), day.end(), one):
                days.add(month[0] * 100.0 + int(day.group()))
    return days


def _contacts(text: str) -> list[Value]:
    if "@" not in text and "://" not in text and "[" not in text:
        return []
    return [
        Value(sort=Sort.CONTACT, text=one.group().rstrip(".,;:!?"), start=one.start())
        for one in _CONTACT.finditer(text)
    ]


def _phone_at(text: str, digit: int) -> Value | None:
    found = _SPACED_PHONE.match(text, digit) or _SPACED_PHONE.match(text, max(0, digit - 1))
    if found is None or len(found[0]) < _SHORTEST_PHONE:
        return None
    return Value(sort=Sort.CONTACT, text=found[0], start=found.start())


def _values_at(text: str, start: int, end: int, spoken: Language) -> list[Value]:
    digits, before = text[start:end], text[start - 1 : start]
    if not text.isascii() and not _MYRIADS.isdisjoint(before + text[end : end + 1]):
        return []  # only a part of a number, as in 128万4,500
    if before == "$" and (numbers := parse_number(digits)):
        return [Value(sort=Sort.AMOUNT, text=before + digits, start=start - 1, numbers=numbers)]
    if before == "\n" and len(digits) <= 2 and spoken.code == "en" and text.startswith(". ", end):
        return []  # numbers an item of a list
    if len(digits) >= 8 and (iso := _ISO_DATE.match(digits)):
        return [Value(sort=Sort.DATE, text=digits, start=start, numbers=(int(iso[1]) * 100.0 + int(iso[2]),))]
    if before.strip() and (prefix := _prefix(text[max(0, start - _CONTEXT) : start])):
        code = prefix + digits.partition(" ")[0]
        return [Value(sort=Sort.IDENTIFIER, text=code, start=start - len(prefix))] if _is_identifier(code) else []
    if value := _date_or_time(text, start, end, spoken) or _plain_value(text, start, end):
        return [value]
    if _is_identifier(digits):
        return [Value(sort=Sort.IDENTIFIER, text=digits, start=start)]
    ends = _RANGE.fullmatch(text, start, end)
    return [value for side in (1, 2) if (value := _plain_value(text, *ends.span(side)))] if ends else []


def _prefix(before: str) -> str:
    """The letters that make the digits after them a code. A currency does not, nor a word with a hyphen."""
    prefix = before[len(before.rstrip(_CODE_LETTERS)) :].lstrip("-_")
    return "" if prefix in _CURRENCIES or (prefix.endswith("-") and prefix.islower()) else prefix


@lru_cache(maxsize=4_096)
def _is_identifier(code: str) -> bool:
    digits = sum(map(str.isdigit, code))
    if _WELL_KNOWN.match(code) or "." in code or "," in code or ":" in code or "/" in code:
        return False
    if code[0].isdigit() and re.fullmatch(r"\d+(?:-\d{1,4})?(?:[A-Za-z]{1,3}|[a-z]+|x\d+\w*)?", code):
        return False  # a measure or a range: 128GB, 1080p, 9x6ft, 1990-1995
    return digits >= 3 or (len(code) >= 6 and code.isupper() and code.replace("-", "").isalnum() and "-" not in code)


def _date_or_time(text: str, start: int, end: int, spoken: Language) -> Value | None:
    digits = text[start:end]
    if len(digits) >= 6 and (parts := _SLASHED_DATE.fullmatch(digits)) and min(map(int, parts.groups())) <= 12:
        return Value(sort=Sort.DATE, text=digits, start=start, numbers=tuple(sorted(dates_in(digits, spoken))))
    half_day = _HALF_DAY.match(text, end)
    stop = half_day.end() if half_day else end
    if (half_day or not digits.isdigit()) and (clock := _CLOCK.fullmatch(text, start, stop)):
        hour, minute, half = int(clock.group(1)), int(clock.group(2) or 0), (clock.group(3) or "").lower()
        hours = [hour % 12 + 12 * (half == "p")] if half else [hour, (hour + 12) % 24]
        return Value(sort=Sort.TIME, text=clock.group(), start=start, numbers=tuple(h * 60.0 + minute for h in hours))
    day = digits.rstrip(ascii_lowercase)  # 3rd, 1er
    if len(day) <= 2 and day.isdigit() and (month := _month_beside(text, start, end, spoken)):
        number, first, last = month
        return Value(sort=Sort.DATE, text=text[first:last], start=first, numbers=(number * 100.0 + int(day),))
    return None


def _month_beside(text: str, start: int, end: int, spoken: Language) -> tuple[int, int, int] | None:
    """The month whose day the digits are, and the span of both."""
    if after := _month_after(spoken).match(text, end):
        return spoken.months[after.group(1).lower()], start, after.end()
    before = text[max(0, start - 12) : start]
    word = before[:-1].rstrip(".").rpartition(" ")[2].lstrip('(*\n"')
    if before.endswith(" ") and word.istitle() and word.lower() in spoken.months:
        return spoken.months[word.lower()], start - len(before) + before.rindex(word), end
    return None


@cache
def _month_after(spoken: Language) -> re.Pattern[str]:
    ordinal = "st|nd|rd|th" if spoken.code == "en" else r"st|nd|rd|th|er|\.|º"  # "6. May help" is an item of a list
    return re.compile(rf"(?:{ordinal})? (?:of |de )?({'|'.join(spoken.months) or '(?!)'})\b", re.I)


def _plain_value(text: str, start: int, end: int) -> Value | None:
    digits = text[start:end]
    if len(digits) >= 10 and _PHONE.fullmatch(digits):
        return Value(sort=Sort.CONTACT, text=digits, start=start)
    numbers = parse_number(digits)
    if not numbers:
        return None
    before = text[max(0, start - _CONTEXT) : start]
    if len(digits) <= 2 and text[end : end + 2] in (". ", ") ", ": ") and not before.rpartition("\n")[2].strip(" *#-("):
        return None  # numbers an item of a list
    if sign := _MONEY_BEFORE.search(before[-5:]):
        return Value(sort=Sort.AMOUNT, text=sign.group() + digits, start=start - len(sign.group()), numbers=numbers)
    if sign := _MONEY_AFTER.match(text, end):
        return Value(sort=Sort.AMOUNT, text=text[start : sign.end()], start=start, numbers=numbers)
    if sign := _PERCENT.match(text, end):
        return Value(sort=Sort.PERCENTAGE, text=text[start : sign.end()], start=start, numbers=numbers)
    if len(digits) >= 4 and digits.isdigit() and (_LAST_DIGITS.search(before) or _ID_LABEL.search(before)):
        return Value(sort=Sort.IDENTIFIER, text=digits, start=start)
    if len(digits) >= 6 and digits.isdigit() and _REGISTER.search(before):
        return Value(sort=Sort.IDENTIFIER, text=digits, start=start)
    return Value(sort=Sort.NUMBER, text=digits, start=start, numbers=numbers)
