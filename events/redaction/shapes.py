"""Finds API keys and tokens by their format alone, such as GitHub's `ghp_...` or AWS's `AKIA...`."""

import re
from collections.abc import Iterator

from .budget import spend
from .values import Span, is_placeholder, looks_generated


def _tokens(prefixes: str, rest: str) -> dict[str, str]:
    return dict.fromkeys(prefixes.split(), rest)


# Each key is a token's prefix, and its pattern matches the rest of the token.
PROVIDER_TOKENS = {
    **_tokens("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", r"\w{20,}"),
    **_tokens("sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_", r"[A-Za-z0-9]{12,}"),
    **_tokens(
        "npm_ hf_ gsk_ r8_ xai- pplx- lin_api_ lin_oauth_ ntn_ api_org_ pnu_ rdme_ p8e- nfp_", r"[A-Za-z0-9]{30,}"
    ),
    **_tokens(
        "EZAK EZTK CLOJARS_ AKCp cmVmdGtu sntryu_ rubygems_ wandb_v1_ bkua_ napi_ rpa_ csk-", r"[A-Za-z0-9]{36,}"
    ),
    **_tokens("dop_v1_ doo_v1_ dor_v1_ shpat_ shpss_ shpca_ shppa_ sbp_ dapi pul- sqp_ squ_ sqa_", r"[a-fA-F0-9]{32,}"),
    **_tokens("glpat- glrt- gldt- glptt- glft- glcbt- glsoat- gloas- glagent- glimt- glffct-", r"[\w-]{20,}(?:\.\w+)*"),
    **_tokens("GOCSPX- tskey- dckr_pat_ dckr_oat_ AGE-SECRET-KEY- hvs. hvb. hvr. GR1348941 sb_secret_", r"[\w-]{20,}"),
    **_tokens("sq0atp- sq0csp- PMAK- NRAK- NRII- xkeysib- xsmtpsib- figd_ CFPAT- glsa_ nvapi- tvly-", r"[\w-]{22,}"),
    **_tokens("sha256~ fio-u- fo1_ dnkey- tk-us- tfp_ CCIPAT_ lsv2_pt_ lsv2_sk_ pcsk_ HRKU- sgp_ AQVN", r"[\w-]{32,}"),
    **_tokens("pscale_tkn_ pscale_pw_ pscale_oauth_ dp.pt. dp.st. dp.sa. dp.ct. dt0c01. FLWSECK", r"[\w.=-]{32,}"),
    **_tokens("ATATT3 ATCTT3 ATBB", r"[\w=-]{28,}"),
    **_tokens("ops_eyJ sntrys_eyJ glc_eyJ eyJrIjoi fm1a_ fm1r_ fm2_ ABSKQmVk", r"[\w+/=-]{40,}"),
    **_tokens("AKIA ASIA ABIA ACCA", r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    **_tokens("EAAA EAAC EAAG EAAM", r"(?<![+/]....)[\w-]{56,400}(?![\w+/=-])"),
    "whsec_": r"[A-Za-z0-9+/]{12,}={0,2}",
    "sk-": r"(?:(?:ant|proj|svcacct|admin|or|lf)-[\w-]{16,}|[A-Za-z0-9]{20,})",
    "sk.eyJ": r"[\w-]{20,}\.[\w-]{16,}",
    "xox": r"[a-z]-[\w-]{10,}",
    "xapp-": r"\d-[\w-]{10,}",
    "AIza": r"[\w-]{30,}",
    "ya29.": r"[\w.-]{20,}",
    "pypi-Ag": r"[\w-]{20,}",
    "SG.": r"[\w-]{16,64}\.[\w-]{16,}",
    "eyJ": r"[\w-]{8,1000}+\.eyJ[\w-]{8,}+\.?[\w-]*",
    "AVNS_": r"[\w-]{15,}",
    "LTAI": r"[A-Za-z0-9]{16,20}\b",
    "SK": r"[0-9a-f]{32}\b",
    "API-": r"(?=[A-Z]*\d)[A-Z0-9]{26,32}\b",
    "key-": r"(?<![\w-]key-)[0-9a-f]{32}(?![\w-])",
    "v1.0-": r"[a-f0-9]{24}-[a-f0-9]{100,}",
    "re_": r"(?=[a-zA-Z]*\d)[A-Za-z0-9]{8}_[A-Za-z0-9]{24}\b",
    "sl.": r"(?:u\.)?[\w-]{130,}",
}
# Each key is a mark inside a token. Its patterns match what comes before the mark and after it.
_MARKED_WITHIN = {
    "Q~": (r"(?<![\w~.-])[\w~.-]{3}\d", r"[\w~.-]{31,34}"),  # Microsoft Entra
    ":AA": (r"(?<!\d)\d{8,12}", r"[\w-]{32,34}(?![\w-])"),  # Telegram
    ".atlasv1.": (r"\w{14}", r"[\w=-]{60,}"),  # HCP Terraform
    "-us": (r"(?<!\w)[0-9a-f]{32}", r"\d{1,2}(?![\w-])"),  # Mailchimp
    "1//0": (r"(?<![\w/+])", r"[\w-]{40,}"),  # a refresh token of Google's
}
# Many providers name a token's purpose before its random part, as in `acme_live_...`.
_PURPOSES = ("_live_", "sk_", "_pat_", "secret_", "_key_", "_tok_")
_TOKEN_BYTES = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.~:+/"
_TOKEN_MASK = bytes(ord("x") if byte in _TOKEN_BYTES else ord(" ") for byte in range(256))
_SHORTEST_TOKEN = b"x" * 20


def shaped_tokens(text: str, lower: bytes) -> Iterator[Span]:
    """Yields the spans of the tokens. `lower` is the text in lower case, with one byte for each character."""
    words = _long_words(text, lower)
    if not words:
        return
    for prefix in [prefix for prefix in PROVIDER_TOKENS if prefix in words]:
        spend(20 * words.count(prefix))
        literal = re.escape(prefix)
        # A token starts a word, or follows an escape such as \n, %3D or a colour code.
        coloured = rf"(?<=[0-9\[][mK]{literal})"
        starts_word = rf"(?:(?<![A-Za-z0-9]{literal})|(?<=\\[nrt]{literal})|(?<=%[0-9A-F]{{2}}{literal})|{coloured})"
        for match in re.finditer(literal + starts_word + PROVIDER_TOKENS[prefix], text, re.ASCII):
            if not is_placeholder(match[0][len(prefix) :]):
                yield match.span()
    for mark in [mark for mark in _MARKED_WITHIN if mark in words]:
        spend(10 * words.count(mark))
        before, after = _MARKED_WITHIN[mark]
        for match in re.finditer(re.escape(mark) + after, text, re.ASCII):
            if opening := re.compile(f"{before}$").search(text, max(0, match.start() - 40), match.start()):
                yield opening.start(), match.end()
    for purpose in [purpose for purpose in _PURPOSES if purpose in words]:
        spend(2 * words.count(purpose))
        for match in re.finditer(rf"{purpose}(?<![A-Za-z0-9]sk_)([A-Za-z0-9]{{20,}})[\w-]*", text, re.ASCII):
            is_public = text.endswith(("pk", "pub", "public", "cs", "cache", "idempotency"), 0, match.start())
            if looks_generated(match[1]) and not is_public:
                yield match.start(1), match.end()


def _long_words(text: str, lower: bytes) -> str:
    """Returns the runs of characters that are long enough to be a token, so that only those need be searched."""
    mask = lower.translate(_TOKEN_MASK) + b" "
    words, start = [], mask.find(_SHORTEST_TOKEN)
    while start >= 0:
        end = mask.find(b" ", start)
        words.append(text[start:end])
        start = mask.find(_SHORTEST_TOKEN, end)
    return " ".join(words)


def sign() -> str:
    """Returns a pattern that matches every text that holds such a token."""
    return "|".join(
        [
            rf"(?:{'|'.join(map(re.escape, PROVIDER_TOKENS))})[A-Za-z0-9_.+/=-]{{12}}".replace(r"\~", "~"),
            rf"(?:{'|'.join(_PURPOSES)})[A-Za-z0-9]{{20}}",
            r"[0-9]Q~|[0-9]:AA|\.atlasv1\.|[0-9a-f]{8}-us[0-9]|1//0",
        ]
    )
