"""Time the citation reader and support on an ordinary answer, and on 1 MB answers against ones a quarter the size.

Linear time gives a ratio near 4 and quadratic time 16. Run with ``python benchmarks/citations.py``.
"""

import sys
import time

import polars as pl

from bakeoff.tasks.statutes.citations import read_citations
from bakeoff.tasks.statutes.library import ENGLISH, Laws, Library
from bakeoff.tasks.statutes.support import Answer, assess

LAWS = Laws({title: [] for title in list(ENGLISH)[:11]})
MEGABYTE = 1_000_000
WORST_RATIO = 8
ORDINARY = {
    "Japanese answer": (
        "「債務不履行による損害賠償」を定めているのは**民法第415条**です。その直後の条文は**第416条**です。\n\n"
        "**第416条の要約**：損害賠償の請求は、通常生ずべき損害の賠償を目的とします。特別の事情による損害も、"
        "当事者がその事情を予見すべきであったときは、同条第2項により請求できます。\n"
    ),
    "English answer": (
        "The article on「債務不履行による損害賠償」is **Article 415** of the Civil Code, and the next one is "
        "**Article 416**.\n\nArticle 416 limits damages to the loss that would ordinarily arise. Under its "
        "paragraph 2, special loss can be claimed if the party should have foreseen the circumstances.\n"
    ),
}
# What comes once, and what is then repeated.
PATHOLOGICAL = {
    "digits": ("第", "9"),
    "kanji digits": ("第", "十"),
    "blanks": ("Article", " *"),
    "branches": ("第5条", "の2"),
    "paragraphs": ("第5条", "第1項、"),
    "English list": ("Articles ", "5, 6, "),
    "Japanese list": ("刑法", "第5条、"),
    "numbers with no 条": ("第", "5、"),
    "open brackets": ("刑法", "第5条（"),
    "restatements": ("第5条", "（第5条）"),
    "endings of names": ("第5条", "法"),
    "names": ("第5条", "刑法、商法では"),
    "capitals": ("Article 5 of the ", "Penal Code Act "),
    "denials": ("", "no Article 5 or "),
    "denied lists": ("", "第5条（削除）、第6条はない、"),
    "headings": ("第5条", "# 刑法\n## a\n"),
    "table": ("| Article | 刑法 |\n", "| 5 | 第6条 |\n"),
    "table row": ("|Article|\n", "|5"),
}


def seconds(text: str, repeats: int = 1) -> float:
    start = time.process_time()
    for _ in range(repeats):
        read_citations(text, LAWS, "民法")
    return (time.process_time() - start) / repeats


def support_seconds(text: str) -> float:
    article = {"law": "民法", "article": "2", "caption": "返却", "text": "借主は、三日以内に返却する。"}
    library = Library(pl.DataFrame([article | {"deleted": False, "law_en": "Civil Code", "aliases": ["民"]}]))
    start = time.process_time()
    list(assess([Answer(f"第2条{text}", "", "民法", ())], library, False))
    return time.process_time() - start


def main() -> int:
    for name, answer in ORDINARY.items():
        seconds(answer)
        print(f"{name}: {seconds(answer, 2000) * 1e6:.0f} µs for {len(answer)} characters")
    print(f"\n{'':20}{'250 kB':>8}{'1 MB':>8}{'ratio':>8}")
    ratios = []
    for name, (opening, unit) in ({name: ("", text) for name, text in ORDINARY.items()} | PATHOLOGICAL).items():
        small, large = (seconds(opening + unit * (size // len(unit.encode()))) for size in (MEGABYTE // 4, MEGABYTE))
        ratios.append(large / small)
        print(f"{name:20}{small:7.2f}s{large:7.2f}s{ratios[-1]:8.1f}", flush=True)
    for unit in ["第1条、", "第1条は甲、第2条は乙", "「", "十", "\n", "* ", "after Article 2 "]:
        small, large = (support_seconds(unit * (size // len(unit.encode()))) for size in (MEGABYTE // 4, MEGABYTE))
        ratios.append(large / small)
        print(f"{small:27.2f}s{large:7.2f}s{ratios[-1]:8.1f}  support of {unit!r}", flush=True)
    return int(max(ratios) > WORST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
