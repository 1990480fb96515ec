"""The words by which a reply denies an answer, doubts it or takes it back, and the asides that do none of these."""

import re

DENIES = re.compile(
    r"(?:\b(?:if|whether|unless|suppose|assum\w+|maybe|perhaps|possibly|doubt|(?:some|might|may) (?:say|think|claim)"
    r"|(?:not|\w+n[’']t) (?:think|believe|sure|say|mean))"
    r"(?: that)?(?: the| my)?(?: final| correct)?|\b(?:wrong|incorrect|tempting|not|isn[’']t|alternative))[ _$\\(*]*\Z",
    re.IGNORECASE,
)
"""At the end of what stands before a mark."""

_OPENS_A_SENTENCE = (
    r"(?:but |no,? |oh,? |hmm,? )?(?:wait(?= ?[^\w ]| no| i | let)|actually|oops|scratch that)\b|(?:(?-i:Or)|^or)\b"
    r"|(?:up)?on (?:second thought|reflection)|correction\b|edit:|update:|just kidding|sorry,|i mean"
    r"|(?:maybe|perhaps|possibly)\b(?! you| i | we | (?:the )?(?:most|best)| because| due)"
    r"|alternative(?:ly,? (?:it|the answer)| answer)|no, (?:it|that|the answer)"
    r"|(?:however|but),? if [^.\n]{1,120} would be|いや|訂正|または|あるいは|不对|或者"
)
_ANYWHERE = (
    r"(?:it|this|that|answer) (?:could|might|may) (?:also|instead|equally) be (?!written|expressed|called|known)"
    r"|(?:on the other hand|then again),? it (?:could|might|may) be"
    r"|(?:is|are) (?:also|equally) (?:correct|possible|right)|i(?:[’']m| am) not (?:sure|certain)"
    r"|i (?:was wrong|mis(?:read|counted|calculated)|made an? (?:mistake|error))"
    r"|(?:that|this)(?:[’']s| is| was) (?:wrong|incorrect|not (?:right|correct))[.,;!]"
)
_RETRACTS = re.compile(rf"(?im)(?:^|[.!?。] ?)[ *_(]{{0,6}}(?:{_OPENS_A_SENTENCE})|\b(?:{_ANYWHERE})")
_OBJECTS = re.compile(r"n[’']t|\b(?:not?|wrong|incorrect|mistake|instead|or|also|could|might|may|if)\b", re.IGNORECASE)

HEDGES = re.compile(
    r"\?|❌|\b(?:or|either|maybe|perhaps|possibly|probably|presumably|likely|unlikely|might|may be|could be|if|unless"
    r"|but|however|although|though|actually|wait|guess|unsure|uncertain|unknown|unclear|depends|alternatively"
    r"|whether|(?<!no )doubt|suppose|unanswerable"
    r"|not (?:sure|certain|really)|(?:not|n[’']t|cannot) (?:know|tell|say|be sure)"
    r"|oder|ou|oppure|или|vielleicht|quizás?)\b|または|あるいは|もしくは|かも|たぶん|おそらく|或|可能|也许|또는",
    re.IGNORECASE,
)
"""In the answer's own sentence."""

_ASIDE = re.compile(
    r" \((?=[^()]*(?:\([^()]*\)[^()]*)?\)\W*$)|（| (?=\[\d+\]\W*$)|,? (?=because\b|since\b)"
    r"|, (?=(?:which|who|where|as|not|i\.e\.) )"
    r"| [—–-] (?=[A-Za-z]+ [A-Za-z]+ )|—(?=[a-z]+ )"
)
_NAYS = re.compile(
    r"^(?:and|plus|no|sorry)\b|^not\W*$|^(?:which is |that is )?(?:wrong|incorrect|false)\b"
    r"|\b(?:also(?! (?:known|called))|possible|instead|rather)\b",
    re.IGNORECASE,
)


def takes_back(answer: str, rest: str) -> bool:
    """Whether the sentences after an answer withdraw it. "Wait, let me check: it is 36" only ends where it began."""
    if not (cue := _RETRACTS.search(rest)):
        return False
    after = rest[cue.start() :]
    last = re.findall(r"-?\d+(?:[.,/]\d+)*", after)[-1:]
    said = answer.rstrip(". ")
    is_repeated = last == [said] if re.search(r"\d", said) else len(said) > 2 and said in after
    return not is_repeated or bool(_OBJECTS.search(after))


def without_aside(text: str) -> tuple[str, str]:
    """`36 (four rows of nine)` is 36, and its aside. One that hedges is no aside, and stays."""
    head, *rest = _ASIDE.split(text, maxsplit=1)
    aside = "".join(rest).rstrip(".)） ")
    return (text, "") if HEDGES.search(aside) or _NAYS.search(aside) or not head else (head, aside)
