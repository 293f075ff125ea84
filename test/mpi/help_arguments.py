# SPDX-License-Identifier: BSD-3-Clause
"""help_arguments.py ROOT COMPILER-FLAG... checks every call of opal_show_help.

A help text is a printf format that the compiler never sees. So each call is rewritten as a printf
of its text, and the compiler then checks the number and the types of its arguments.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

ANY_CALL = re.compile(r"\bopal_show_help(?:_string)?\s*\((?!\))")  # "()" is only a mention
CALL = re.compile(ANY_CALL.pattern + r'[^,;]+,\s*"([^"]+)"\s*,\s*\w+')


def files(root: Path, pattern: str) -> list[Path]:
    return [path for folder in ("opal", "ompi") for path in sorted((root / folder).rglob(pattern))]


def read_topics(root: Path) -> dict[str, str]:
    topics: dict[str, str] = {}
    for path in files(root, "help-*.txt"):
        parts = re.split(r"(?m)^\[(.+)\]\n", re.sub(r"(?m)^#.*\n", "", path.read_text()))
        for topic, text in zip(parts[1::2], parts[2::2]):
            if topics.setdefault(topic, text) is not text:
                sys.exit(f"{path}: a second topic is called [{topic}]")
    return topics


def check_source(path: Path, topics: dict[str, str], flags: list[str]) -> set[str]:
    """Returns the topics that the file shows."""
    source = path.read_text()
    used = set(CALL.findall(source))
    if unknown := used - set(topics):
        sys.exit(f"{path}: no help file has {unknown}")
    source = CALL.sub(lambda call: f"__builtin_printf({json.dumps(topics[call[1]])}", source)
    if ANY_CALL.search(source):
        sys.exit(f"{path}: a topic is no string literal, so its arguments cannot be checked")
    compiler = ["cc", "-fsyntax-only", "-xc", "-", *flags, "-Werror=format"]
    if used and subprocess.run(compiler, input=source, text=True, check=False).returncode != 0:
        sys.exit(f"{path}: arguments do not fit their help text")
    return used


def main(root: Path, flags: list[str]) -> None:
    topics = read_topics(root)
    used = {topic for path in files(root, "*.[ch]") for topic in check_source(path, topics, flags)}
    if not used or used != set(topics):
        sys.exit(f"nothing shows {set(topics) - used or 'any help'}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
