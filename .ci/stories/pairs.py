"""Serves each pair of real failed builds in the corpus as a target branch's log and a pull request's.

A pair that differs must never be cleared, and at least 90% of those that are the same must be.
Run it with HLX_BIN and HLX_CORPUS set, and the folder of world.py in PYTHONPATH.
"""
import gzip
import json
import os
import sys
from collections import Counter
from pathlib import Path

from run import EXCUSES, SERVICES, diagnose
from world import Case, Step

FOLDER = Path(os.environ["HLX_CORPUS"], "first-cause")


def build(name):
    return Step("Build", "mvn -B verify", gzip.decompress((FOLDER / name).read_bytes()).decode("utf8", "replace"))


pairs = [json.loads(line) for line in (FOLDER / "pairs.jsonl").read_text().splitlines()]
# The change has no link to either failure, so only the logs can tell them apart.
cases = [Case(f"pair{i}", "", ["notes/plan.txt"], build(p["b"]), None, main=[build(p["a"]), {}, {}]) for i, p in enumerate(pairs)]
failed = False
for on in SERVICES:
    cleared, total = Counter(), Counter(p["same"] for p in pairs)
    for pair, result in zip(pairs, diagnose(cases, on)):
        open_causes = [c for c in result.report["causes"] if c["attribution"] not in EXCUSES]
        is_cleared = not open_causes or not result.report["blocked"]
        cleared[pair["same"]] += is_cleared
        if is_cleared != pair["same"]:
            print(on, pair["a"], pair["b"], "CLEARED" if is_cleared else f"not cleared: {open_causes[0]['title']}: {open_causes[0]['because']}")
    print(f"{on}: cleared {cleared[False]} of {total[False]} pairs that differ, and {cleared[True]} of {total[True]} that are the same.")
    failed = failed or cleared[False] > 0 or cleared[True] < 0.9 * total[True]
sys.exit(failed)
