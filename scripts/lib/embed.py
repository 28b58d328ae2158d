#!/usr/bin/env python3
"""Turns a file below data/ into a C header, so that the build can compile it in.

Usage: embed.py FILE HEADER

For data/DIRECTORY/NAME.SUFFIX, include "data/DIRECTORY/NAME.SUFFIX.h". It defines the macro
DATA_NAME, whose value depends on the suffix:

  .list   Array elements, one for each line. A line with several fields, separated by " | ",
          initializes a struct.
  .ini    Array elements, one for each section. The section's name is the index, and each key is
          a member of the struct.
  .words  One string, of all the words in the file separated by single spaces.
  others  One string, of the file's exact text. DATA_NAME_SHA256 is its digest in base64.

In the first three, empty lines and lines that start with # are ignored. A field is a string that is
taken literally, except that double quotes around it protect spaces at its ends, and that @NAME is
the C constant NAME.
"""

import base64
import configparser
import hashlib
import json
import re
import sys
from pathlib import Path


def c_string(text: str) -> str:
    """JSON's escapes are also C's. A second question mark is escaped to avoid a trigraph."""
    return json.dumps(text, ensure_ascii=False).replace("??", "?\\?")


def c_value(field: str) -> str:
    if re.fullmatch(r"@\w+", field):
        return field[1:]
    return c_string(field[1:-1] if re.fullmatch('".*"', field) else field)


def content_lines(text: str) -> list[str]:
    lines = (line.strip() for line in text.splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def list_elements(text: str) -> list[str]:
    rows = [[c_value(field) for field in re.split(r"\s+\|\s+", line)]
            for line in content_lines(text)]
    if len({len(row) for row in rows}) != 1:
        raise ValueError("a list needs entries, and the same number of fields in each")
    return [row[0] if len(row) == 1 else f"{{ {', '.join(row)} }}" for row in rows]


def ini_elements(text: str) -> list[str]:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    elements = []
    for index in parser.sections():
        members = (f".{key} = {c_value(value)}" for key, value in parser[index].items())
        elements.append(f"[{index}] = {{ {', '.join(members)} }}")
    return elements


def macros(path: Path) -> dict[str, str]:
    name = f"DATA_{path.stem.upper()}"
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".list":
        return {name: ", \\\n\t".join(list_elements(text))}
    if path.suffix == ".ini":
        return {name: ", \\\n\t".join(ini_elements(text))}
    if path.suffix == ".words":
        words = (word for line in content_lines(text) for word in line.split())
        return {name: c_string(" ".join(words))}
    digest = base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
    return {name: c_string(text), f"{name}_SHA256": c_string(digest)}


def main() -> None:
    source, header = map(Path, sys.argv[1:])
    try:
        definitions = [f"#define {name} {value}\n" for name, value in macros(source).items()]
    except (ValueError, configparser.Error) as error:
        sys.exit(f"{source}: {error}")
    header.write_text(f"/* Generated from {source.name}. */\n#pragma once\n\n"
                      + "".join(definitions), encoding="utf-8")


if __name__ == "__main__":
    main()
