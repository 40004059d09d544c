#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Spans from Python: perfmark record -- ./spans.py"""

import perfmark


@perfmark.traced
def parse(line: str) -> int:
    return int(line)


with perfmark.span("batch", rows=2, table="users"):
    perfmark.counter("sum", parse("20") + parse("22"))
perfmark.text("done")
