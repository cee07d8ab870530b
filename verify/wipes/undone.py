"""Wipes as commands report them: in a finding, and with the remedy."""

from collections.abc import Sequence
from pathlib import Path

from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.proof.finding import Finding, Undone, Verdict, short
from landed.verify.support.errors import as_landed_error
from landed.verify.support.remedy import Remedy, argv, local
from landed.verify.support.text import listing
from landed.verify.wipes.rule import Wipe
from landed.verify.wipes.search import wipes_of


def with_undone(
    line: FirstParentHistory, finding: Finding, repo: Path, into: str | None = None
) -> Finding:
    """A yes with `undone` and its remedies filled in. An error only adds a note.

    `into` names the line's target, unless that is the base.
    """
    if finding.verdict is not Verdict.LANDED:
        return finding
    try:
        wipes = wipes_of(line, finding)
    except Exception as error:
        note = f"could not look for a later wipe: {as_landed_error(error).cause}"
        return finding._replace(notes=(*finding.notes, note))
    return finding._replace(
        undone=tuple(Undone(w.by, w.paths, w.lines, w.of) for w in wipes),
        remedies=tuple(restore_remedy(repo, [wipe], into=into) for wipe in wipes),
    )


def describe(wipe: Wipe | Undone) -> str:
    victim = short(wipe.victim) if isinstance(wipe, Wipe) else "the work"
    share = f"{wipe.lines} of the {wipe.of} lines that {victim} changed"
    return f"{short(wipe.by)} puts back {share}, in {listing(wipe.paths)}"


def restore_remedy(
    repo: Path,
    wipes: Sequence[Wipe],
    into: str | None = None,
    onto: str | None = None,
    only_these: bool = True,
) -> Remedy:
    """Commit the wiped lines on a new branch from the target, or on branch `onto`.

    Unless `only_these`, whatever else the same commits wiped comes back too.
    """
    place = ["--onto", onto] if onto else ["--into", into] if into else []
    commands = []
    for culprit in dict.fromkeys(wipe.by for wipe in wipes):
        named = [wipe for wipe in wipes if only_these and wipe.by == culprit]
        victims = (f"--victim={_change(wipe)}" for wipe in named)
        words = ("--restore", culprit, *victims, *place)
        commands.append(argv("landed", "undone", repo, *words))
    where = f"branch {onto}" if onto else "a new branch"
    return local(f"commit just the wiped lines on {where}", *commands)


def _change(wipe: Wipe) -> str:
    return f"{wipe.victim_base}..{wipe.victim}" if wipe.victim_base else wipe.victim
