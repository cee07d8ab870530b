"""The checker: given a witness, it makes a `Yes` or raises `WitnessRefused`.

Read it in this order:

    witness.py    what it is given
    yes.py        the steps of a witness have to reach the work's tip
    steps.py      what each step has to meet
    holding.py    does a commit hold a change?
    carrying.py   did the merges between it and the target keep it?
    lines.py      the same two questions, where git's merge conflicts
    store.py      what it shares with the search: git's objects, and nothing else

docs/proof.md lists the same conditions, with git commands that confirm them.
"""
