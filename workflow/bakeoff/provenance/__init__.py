"""The one place that answers "has it changed?" and "is it frozen?". Each file builds on those before it.

output.py        which files in a command's --out are bakeoff's to replace
code.py          what a piece of code is known by
excerpts.py      the part of a task's code that one stage depends on
files.py         which of the study's files a result depends on, and what they held
setup.py         all that a study runs with, by content
fingerprints.py  what each stage depends on, and which outputs are stale
freeze.py        the protocol, and every departure from it
manifest.py      the record of all this that goes with the results
"""
