"""A commit's place among the first parents of a target.

The proof asks "which of two commits came first?" and "what lies between them?" far more
often than it asks for a commit's id, so it numbers the target's first parents:

    main~2 --- main~1 --- main
      -2         -1        0 (TIP)

A later commit has a greater position. `position - 1` is a commit's first parent, and
`FirstParentHistory.commit(position)` gives its id.
"""

from typing import TypeAlias

Position: TypeAlias = int
TIP: Position = 0
