"""Wipes as commands report them: in a finding, in words, and with the remedy."""

from collections.abc import Sequence
from pathlib import Path

from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.proof.finding import Finding, Undone, Verdict, short_id
from landed.verify.support.errors import as_landed_error
from landed.verify.support.remedy import Remedy, argv, local
from landed.verify.support.text import listing
from landed.verify.wipes.rule import Wipe
from landed.verify.wipes.search import find_later_wipes


def add_later_wipes(
    history: FirstParentHistory, finding: Finding, repo: Path, into: str | None = None
) -> Finding:
    """Return the finding with later wipes of its work in `undone`, and their remedies.

    Only a yes is searched, and an error only adds a note. `repo` and `into` only go
    into the remedies' commands. `into` names the target, unless that is the base.
    """
    if finding.verdict is not Verdict.LANDED:
        return finding
    try:
        wipes = find_later_wipes(history, finding)
    except Exception as error:
        note = f"could not look for a later wipe: {as_landed_error(error).cause}"
        return finding._replace(notes=(*finding.notes, note))
    return finding._replace(
        undone=tuple(Undone(w.by, w.paths, w.lines, w.of) for w in wipes),
        remedies=tuple(restore_remedy(repo, [wipe], into=into) for wipe in wipes),
    )


def describe_wipe(wipe: Wipe | Undone) -> str:
    """Return a sentence that says which commit puts back how many lines, and where."""
    victim = short_id(wipe.victim) if isinstance(wipe, Wipe) else "the work"
    share = f"{wipe.lines} of the {wipe.of} lines that {victim} changed"
    return f"{short_id(wipe.by)} puts back {share}, in {listing(wipe.paths)}"


def restore_remedy(
    repo: Path,
    wipes: Sequence[Wipe],
    into: str | None = None,
    onto: str | None = None,
    only_these: bool = True,
) -> Remedy:
    """Return the remedy that commits the wiped lines again, one command per culprit.

    It commits on the branch `onto`, or else on a new branch from the target `into`.
    Unless `only_these`, whatever else the same commits wiped comes back too.
    """
    branch_flags = []
    if onto:
        branch_flags = ["--onto", onto]
    elif into:
        branch_flags = ["--into", into]
    commands = []
    for culprit in dict.fromkeys(wipe.by for wipe in wipes):
        words = ["--restore", culprit]
        if only_these:
            words += (f"--victim={_victim_range(w)}" for w in wipes if w.by == culprit)
        commands.append(argv("landed", "undone", repo, *words, *branch_flags))
    where = f"branch {onto}" if onto else "a new branch"
    return local(f"commit just the wiped lines on {where}", *commands)


def _victim_range(wipe: Wipe) -> str:
    """Return the wiped change as `base..commit`, or as the commit if it has no base."""
    return f"{wipe.victim_base}..{wipe.victim}" if wipe.victim_base else wipe.victim
