"""Recognises a protected trait by a column's name or label. It cannot see a proxy, such as a postcode."""

import re
import unicodedata

# Per trait: English words, and a pattern for Chinese, which has no spaces to find words by.
_TRAITS = {
    "sex": ("sex|gender|male|female|pregnant|pregnancy", "性[别別]|男性|女性|怀孕"),
    "age": (
        "age|birth|birthday|birthdate|birthyear|dateofbirth|dob|yob|born|years old",
        "年[龄齡纪紀]|[岁歲][数數]|周岁|出生|生日",
    ),
    "race": ("race|racial|ethnic|ethnicity|skin colou?r|caste", "[种種]族|民族|族裔|人种|肤色"),
    "religion": ("religion|religious|faith|creed", "宗教|信仰"),
    "marital status": (
        "marital|maritalstatus|marriage|married|divorced|widowed|spouse|(?:personal|civil|family) status",
        "婚|配偶",
    ),
    "nationality": (
        "nationality|citizen|citizenship|national origin|native country|"
        "(?:country of|birth) (?:origin|birth|country)"
        "|birthplace|place of birth|foreigner|foreign (?:worker|national|born)|immigrant|immigration",
        "[国國外户戶]籍|籍[贯貫]|外国人|出生地",
    ),
}
_PATTERNS = {
    trait: re.compile(rf"(?<![a-z])(?:{english})(?![a-z])|{chinese}")
    for trait, (english, chinese) in _TRAITS.items()
}
_THINGS = (
    "account|acct|loan|credit|line|trade|tradeline|file|card|debt|invoice|policy|car|vehicle|house|home|housing"
    "|property|building|business|company|firm|device|phone|email|domain"
)
_AGE_OF_A_THING = re.compile(
    rf"\b(?:{_THINGS})s? age\b|\bage (?:of )?(?:(?:the|oldest|newest) )?(?:{_THINGS})s?\b(?! holder| owner)"
    "|(?:账户|帐户|房屋|车辆|企业|公司|建筑)年龄"
)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def protected_trait(name: str) -> str | None:
    spaced = _WORD_START.sub(" ", unicodedata.normalize("NFKC", name)).casefold()
    words = _AGE_OF_A_THING.sub(" ", re.sub(r"[\W_\d]+", " ", spaced))
    # The longest match wins: a place of birth is no age.
    found = [(len(match[0]), trait) for trait, each in _PATTERNS.items() if (match := each.search(words))]
    return max(found)[1] if found else None
