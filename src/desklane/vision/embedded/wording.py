"""Patterns for the English in which screens report errors and waiting. OCR may drop a space."""

import re


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns).replace(" ", r"\s*"), re.I)


_STATUS = r"(?:40[0-8]|41[0-9]|429|50[0-4]|52[0-6])"
_CAN_NOT = r"(?:can ?not|can.t|could ?not|couldn.t)"

# What a page says that is there in place of the app.
ERROR_PAGE = _any(
    rf"^\W*(?:http )?(?:error )?(?:code:? )?{_STATUS}\W*(?:error)?$",
    rf"\b{_STATUS}\W+(?:not found|forbidden|unauthori[sz]ed|bad |error|service|gateway|that)",
    rf"\b(?:error|status)(?: code)?\W*{_STATUS}\b",
    r"^\W*(?:not found|forbidden|unauthori[sz]ed|bad request|error response|error)\W*$",
    r"(?:page|file|url|resource) (?:was |is )?not found|page (?:does ?not|doesn.t) exist",
    rf"(?:page|site) {_CAN_NOT} be (?:found|reached|loaded|displayed)|page isn.t working",
    r"(?:internal )?server error|bad gateway|gateway time.?out",
    r"service (?:temporarily )?unavailable",
    rf"{_CAN_NOT} find (?:that|this|the) page|^\W*(?:wh)?oops\b",
    r"(?:app|page|tab|view) (?:has )?crashed",
    r"application error|error page|unable to connect|connection refused|access denied",
    r"^cannot (?:get|post) /|\bERR_[A-Z_]{6,}|aw, snap|something went wrong|failed to compile",
    r"(?:unhandled|uncaught|unexpected) (?:runtime |application )?(?:error|exception)",
)
# A sentence that reports a failure.
FAILURE = _any(
    ERROR_PAGE.pattern,
    rf"^\W*(?:\w\s)?(?:we |sorry, )?(?:failed to|unable to|{_CAN_NOT}) \w",
    r"(?:could ?not|couldn.t) be \w+|(?:could ?not|couldn.t|failed to|unable to) \w",
    r"^\W*(?:\w\s)?(?:fatal |network |connection )?error\s*[:!]|error (?:has )?occurred",
    r"\berror (?:while|when|\w+ing)\b|there was (?:an error|a problem)",
    r"[a-z]{3} (?:has )?failed\s*(?:[.:!,(—-]|with|$)|(?:request|connection) timed out",
    r"permission denied|connection lost|(?:has )crashed|no such file or directory",
)
# Advice, a question, or somebody's own words.
HYPOTHETICAL = re.compile(
    r"^\W*(?:if|when|why|note|tip|fix|fixe[sd]|handle)\b|\b(?:if|might|unless) |(?-i:\bI )|\?$",
    re.I,
)
TRACE_HEAD = _any(
    r"traceback \(most recent|^exception in thread|^panic:|panicked at|^goroutine \d|stack trace:",
    r"(?-i:\b[A-Z][A-Za-z]+(?:Error|Exception))(?::|$| at /| in )|^(?:php )?fatal error:|^error:",
)
TRACE_FRAME = _any(
    r"file \W.+line \d+",
    r"^at \S.*(?:[(/]|:\d+)",
    r"\.(?:py|m?js|jsx|tsx?|java|kt|rb|go|rs|php|cs|cpp)(?::|\(|:line )\d+",
)
JSON_LIKE = re.compile(r"""^\W{0,2}["'“]\w+["'”]\s*:|^[\[\]{},\s]+$|["”]\s*[:,]\s*["“\d{\[]""")
JSON_ERROR = _any(
    r"""["'“](?:errors?|exception|fault|error_?(?:code|message))["'”]"""
    r""" : (?! (?:null|false|0|\[ ]))""",
    rf"""(?:status|code)\w*["'”] : \W?{_STATUS}""",
    r"""["'“](?:ok|success)["'”] : false|status["'”] : \W(?:error|fail)""",
    r"""(?:detail|message|title)["'”] : \W.*"""
    r"""(?:not found|error|unauthori|forbidden|not auth|invalid)""",
)
WAITING = _any(
    r"^\W*(?:\w\s)?(?:loading|please wait|connecting|reconnecting|initiali[sz]ing|fetching"
    r"|one moment|just a moment|waiting for|starting up)\b(?:\s+\S+){0,5}\W*$",
    r"^\W*(?:starting|preparing|signing in|redirecting|opening)(?:\s+\S+){0,4} (?:\.\.+|…)$",
)
# Code's own words, where a value should be.
LEAKED_VALUE = re.compile(
    r"\[object\s*Object]|\{\{\s*[\w.]+\s*}}|\bundefined\b(?!\s*[a-z])|\bNaN\b"
)
MOJIBAKE = re.compile(r"Ã[©¨¤¶¼±§¡³ª]|â€")

LOG_LINE = _any(
    r"^\W*(?:[\d/.-]{8,10}|(?:[a-z]{3} )?\d\d? )?T? \d\d?:\d\d:\d\d",
    r"^\W*(?-i:INFO|DEBUG|WARN|WARNING|TRACE)\b",
)
# A page that is about errors, and not one itself.
ABOUT_ERRORS = _any(
    r"^\W*(?:how (?:to|do)|troubleshoot\w*|what (?:is|does|to do)|fixing|understanding|handling)\b",
    r"^\W*(?:common (?:errors|problems)|known issues|error (?:codes|reference|messages|handling))",
    r"^\W*(?:faq|frequently asked|release notes|changelog|help cent(?:er|re)|knowledge base)\b",
    r"^\W*(?:log viewer|(?:system|event|server|application|error|activity|build) logs?)\W*$",
    r"if you (?:see|get)\b",
)

_DENIED = re.compile(
    r"(?:\b(?:no|not|never|without|free of|instead of|rather than)\b|n't\b)[^.;]*|\w+-free", re.I
)
_ASKS_FOR_ERROR = re.compile(
    r"\b(?:errors?|fail(?:s|ed|ures?)?|exceptions?|traceback|stack trace|[45]\d\d|not.found|denied"
    r"|invalid|troubleshoot\w*|logs\b|log(?! ?(?:in|out|on|off)\b))\b",
    re.I,
)
_ASKS_FOR_ERROR_PAGE = re.compile(
    rf"\b(?:{_STATUS} (?:page|screen|error)|404|(?:error|failure|crash) (?:page|screen|state|view"
    r"|message|dialog|boundary|response)|traceback|stack trace|denied|forbidden)",
    re.I,
)
_ASKS_FOR_WAITING = re.compile(r"\b(?:loading|spinner|splash|progress|skeleton|waiting)\b", re.I)


def _wanted(expectation: str) -> str:
    """Return an expectation without what it rules out, as in "a list, and no error"."""
    plain = re.sub(r"not.found", "404", expectation, flags=re.I)
    return _DENIED.sub("", plain)


def expects_error(expectation: str) -> bool:
    return bool(_ASKS_FOR_ERROR.search(_wanted(expectation)))


def expects_error_page(expectation: str) -> bool:
    return bool(_ASKS_FOR_ERROR_PAGE.search(_wanted(expectation)))


def expects_waiting(expectation: str) -> bool:
    done = r"\b(?:after|finish\w*|done|past)\s+(?:the\s+)?\w+"
    return bool(_ASKS_FOR_WAITING.search(re.sub(done, "", _wanted(expectation), flags=re.I)))


def quoted_in(expectation: str) -> list[str]:
    """Return the texts in quotes that an expectation wants on the screen."""
    quotes = re.finditer(r'["“]([^"”]{2,})["”]', expectation)
    denied = [found.span() for found in _DENIED.finditer(re.sub(r'"[^"]*"', _blank, expectation))]
    return [q[1] for q in quotes if not any(start <= q.start() < end for start, end in denied)]


def _blank(found: re.Match[str]) -> str:
    return "_" * len(found[0])
