"""What names hint at. They rank guesses; whether a guess can run is settled by the data."""

import re

# Each pattern matches from the start of a word.
BLOCK = (
    r"block|blok|bloq|blocc|mut(e|ed|es)\b|ban(s|ned)?\b|ignor|hid(e|es|den)?\b|dislik|blacklist"
    r"|reported|not interested|gesperrt|stumm|silenci|(за)?блок|.*(屏蔽|拉黑|ブロック|차단)"
)
WANTED = (
    r"bought|buy|purchas|order|placed|rate[ds]|like|listen|watch|play|review|know|friend|follow"
    r"|connect|(co)?author|wrote"
)
GLANCE = r"view|click|cart|visit|saw\b|seen|brows|wish"
TRAIT = r"(has|is|in|of|at)\b|tag|categor|genre|belong|member|located|lives|similar"
ONE_WAY = r"follow|cite|subscri|trust|sent|pa(id|ys)\b|refer"
TWO_WAY = r"know|friend|co ?(author|work)|collab|married"
GROUP = r"wr[io]t|author|acted|attend|particip|contribut"
EVENT = r"order|basket|purchase|invoice|transaction|session|review|rating|e?mail|message"
PERSON = r"person|people|user|customer|member|employee|author|account"
KEY = r"(uu|gu|u)?id\b|key\b|sku|code\b"
TIME = r"time|date|year|day\b|since|created|(at|on|ts|when)\b"
LATER = r"updated|modified|last|expir|until|end|birth|born"
WEIGHT = r"weight|strength"
RATING = r"rating|stars?\b|vote"
TENANT = r"tenant|org|workspace|realm"
AVAILABLE = r"stock|inventory|available|active|enabled|published"
GONE = r"deleted|banned|suspended|disabled|discontinued|archived|hidden|private|out of"


def says(name: str, words: str) -> bool:
    """
    >>> says("HAS_BLOCKED", BLOCK), says("isMuted", BLOCK), says("UNBLOCKED", BLOCK)
    (True, True, False)
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).casefold()
    return bool(re.search(rf"\b(?:{words})", spaced))
