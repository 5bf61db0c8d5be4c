"""For a competition that is no plain table, the offline coder hands in the sample submission."""

import re

PLAN = "Hand in the sample submission. Its validation score is made up."
SCRIPT = """\
# Written by the offline coder, which trains nothing here.
import shutil

shutil.copyfile({sample!r}, "submission/submission.csv")
print("VALIDATION_SCORE=0")
"""


def applies(prompt: str) -> bool:
    return "\n- Competition: `" in prompt


def reply(prompt: str) -> str:
    named = re.findall(r"^- Sample submission: `(.*?)`", prompt, re.M)
    script = SCRIPT.format(sample=named[-1] if named else "input/sample_submission.csv")
    return f"{PLAN}\n\n```python\n{script}```"
