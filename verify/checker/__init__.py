"""The checker: given a witness, it makes a `Yes` or raises `WitnessRefused`.

A witness is a list of steps. Each claims that the work's change from `start` to `end`
holds in the commit `at`. These are the conditions, and where each is checked:

1. The steps reach the work's tip.
   yes.py: `Yes`
2. Each `at` is in the target's history. A step that ends with one of the target's first
   parents is at that very commit and descends from its start, and skips 3, 4 and 6-10.
   steps.py: `accept`, `_verify_fast_forward`
3. The steps leave no gap. Each starts at a fork from the target, at the start of the
   range or at an earlier step's end, and no work under that start is without a step.
   steps.py: `_bases`
4. Each `at` is no earlier than the fork, or than the `at` of a step that it builds on.
   steps.py: `_verify_change`, `_follows`
5. The content of each file that a step adds or edits exists, unless in a partial clone.
   steps.py, which calls `require_contents` of git/net_change.py
6. Each moved file has left its old path for one that was free.
   steps.py: `_check_moves`
7. Each change holds in `at`. If the work's own commits were merged, 8 is enough.
   steps.py: `_lacking`; holding.py: `holds`; lines.py: `is_applied`, for a conflict
8. No merge on the way to the target dropped a change that the work still wants.
   steps.py: `_lacking`; carrying.py: `changes_left_out`; lines.py: `keeps_clean_part`
9. A range from another branch is at the target's tip, or at a commit that brought it.
   steps.py: `_check_backport_came`
10. No commit that lands a step removes an earlier step's change for good.
    steps.py: `_check_stage_is_kept`
11. A step in a pull request meets 2-10 with that head as its target. The head is one of
    the work's, lands by a later step, and did not merely inherit the work.
    yes.py: `Yes`; steps.py: `accept_pull_request`

Begin reading at witness.py, which has what the checker is given, and then yes.py.
store.py has what it shares with the search: git's objects, and nothing else.
docs/proof.md gives the main conditions, with git commands that confirm them.
"""
