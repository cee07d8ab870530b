"""Warnings about work that was not asked about, but would be lost with the clone."""

from collections.abc import Callable, Iterator, Sequence

from landed.verify.git import reflog
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.judge import checkout_files
from landed.verify.judge.ownership import commits_made_here
from landed.verify.judge.policy import Assessment, WorkState
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import Finding, short_id
from landed.verify.records import pins
from landed.verify.remedies import choices, restacking, uncommitted
from landed.verify.support.remedy import Remedy, discards, local
from landed.verify.support.text import listing
from landed.verify.verification.report import Check, Status

# The names of the checks that tell of unlanded work somewhere else in the repo.
OTHER_WORK_CHECKS = ("branch", "stash", "worktree", "detached", "jj")


class OtherWork:
    """Makes the warnings about one repo's other branches, stashes and loose commits.

    `checked` are the commits that have checks of their own, and `has_work` says whether
    any of those is work.
    """

    def __init__(
        self,
        repo_state: RepoState,
        assess_all: Callable[[Sequence[Tip]], list[Assessment]],
        checked: set[Oid],
        has_work: bool,
    ) -> None:
        self._state = repo_state
        self._repo = repo_state.repo
        self._assess_all = assess_all
        self._checked = checked
        # A slot with no work on its branch may have done it on one that it pushed.
        self._counts_pushed_branches = bool(repo_state.slot.file) and not has_work

    def checks(self) -> Iterator[Check]:
        """Yield a warning for each piece of other work that could be lost."""
        yield from self._abandoned_work_warnings()
        yield from self._branch_warnings()
        yield from self._stash_warnings()
        yield from self._worktree_warnings()
        yield from self._detached_commit_warnings()
        yield from self._jj_commit_warnings()
        yield from self._ignored_document_warnings()

    def _make_warning(
        self, name: str, detail: str, *remedies: Remedy, harmless: bool = False
    ) -> Check:
        """Return a warning about this repo."""
        repo = self._state.member.name
        return Check(repo, name, Status.WARN, detail, remedies, harmless=harmless)

    def _tips_at_risk(self, tips: Sequence[Tip]) -> list[tuple[Tip, Assessment]]:
        """List the tips that keep a slot from the archive, with their assessments.

        Those that have checks of their own are left out.
        """
        unchecked = [tip for tip in tips if tip.commit not in self._checked]
        if not unchecked:
            return []
        assessed = zip(unchecked, self._assess_all(unchecked), strict=True)
        return [(tip, each) for tip, each in assessed if not each.may_archive]

    def _abandoned_work_warnings(self) -> Iterator[Check]:
        """Yield a harmless warning for each pin of unlanded work that was given up."""
        for pin in pins.list_checkout_pins(self._repo, "abandoned"):
            if pin.commit in self._checked:
                continue
            (assessment,) = self._assess_all([Tip(Role.OTHER, "", pin.commit)])
            if not assessment.passes:
                forget = self._repo.argv("update-ref", "-d", pin.ref)
                yield self._make_warning(
                    "abandoned",
                    f"work on {pin.branch} was given up, and is kept at {pin.ref}",
                    Remedy("leave it there for as long as it may be wanted"),
                    discards("forget it for good", forget),
                    harmless=True,
                )

    def _branch_warnings(self) -> Iterator[Check]:
        """Yield a warning for each other local branch whose work is at risk."""
        repo = self._repo
        tips = [
            Tip(Role.OTHER, name, commit)
            for name, commit in repo.branches.items()
            if not (repo.linked and repo.refs[HEADS + name].checked_out_in)
        ]
        log = repo.reflog("HEAD")
        made_here = {entry.commit for entry in log if entry.made_the_commit}
        for tip, assessment in self._tips_at_risk(tips):
            # A worktree's branches live in its original, and most are other people's.
            is_anothers = repo.linked and tip.commit not in made_here
            is_pushed = assessment.state is WorkState.PUSHED
            if is_pushed and (is_anothers or not self._counts_pushed_branches):
                continue
            checkout = repo.refs[HEADS + tip.name].checked_out_in
            name = f"{tip.name} (in {checkout})" if checkout else tip.name
            finding = assessment.finding
            remedies = finding.remedies or self._branch_remedies(tip, finding)
            yield self._make_warning(
                "branch",
                f"another branch, {name}, is not proved: {finding.describe()}",
                *remedies,
                harmless=is_anothers,
            )

    def _branch_remedies(self, tip: Tip, no: Finding) -> Sequence[Remedy]:
        """Return the remedies for another branch: to restack it, land it or drop it.

        One that lies on top of the work is the next part of it, and is never dropped.
        """
        state = self._state
        base = state.judge.base_for(tip)
        if restacks := restacking.add_restack_remedies(state, tip, no, base).remedies:
            return restacks
        made: set[Oid] = set()
        for work in state.branch_tips:
            if work.role is Role.BRANCH:
                made |= commits_made_here(work, self._repo, state.store)
        if made.intersection(state.store.merge_bases(tip.commit, *made)):
            return [Remedy(f"{tip.name} lies on top of this work: land it in its turn")]
        advice = f"decide whether {tip.name} is wanted: land it, push it or give it up"
        return [Remedy(advice), choices.drop_remedy(state, tip.name)]

    def _stash_warnings(self) -> Iterator[Check]:
        """Yield one warning if this checkout has anything stashed."""
        repo = self._repo
        if "refs/stash" not in repo.refs:
            return
        entries = repo.reflog("refs/stash")
        if repo.linked:  # worktrees share a stash, whose entries name their branches
            on_branch = f"on {repo.branch or '(no branch)'}: ".lower()
            entries = [entry for entry in entries if on_branch in entry.why.lower()]
        if entries:
            yield self._make_warning(
                "stash",
                "it has a stash",
                Remedy("decide whether the stash is wanted, and apply or drop it"),
                local("apply it", repo.argv("stash", "apply", entries[-1].commit)),
            )

    def _new_branch_remedy(self, commit: Oid) -> Remedy:
        """Return the remedy that keeps a loose commit by making a branch at it."""
        branch = self._repo.free_branch_name(f"kept-{short_id(commit)}")
        create = self._repo.argv("branch", "--", branch, commit)
        return local(f"name it {branch}, so that it can be landed or dropped", create)

    def _loose_commits_at_risk(self, commits: Sequence[Oid]) -> list[Oid]:
        """List those of these commits whose work would be lost with this checkout.

        Any that a local branch reaches, or a tip that was checked already, is left out.
        """
        if not commits:
            return []
        named = [*self._repo.branches.values(), *self._checked]
        loose = [
            Tip(Role.OTHER, "", commit)
            for commit in commits
            if self._state.store.commits(commit, named, "--max-count=1")
        ]
        return [tip.commit for tip, _ in self._tips_at_risk(loose)]

    def _worktree_warnings(self) -> Iterator[Check]:
        """Yield warnings for the linked worktrees' detached commits and dirty files."""
        repo = self._repo
        if repo.linked or not (repo.common_dir / "worktrees").is_dir():
            return
        _main, *linked = repo.worktrees()
        for worktree in linked:
            head = worktree.head
            if head and not worktree.branch and self._loose_commits_at_risk([head]):
                detail = f"the worktree {worktree.path} has commits on no branch"
                remedy = self._new_branch_remedy(head)
                yield self._make_warning("worktree", detail, remedy)
            if (worktree.path / ".git").exists():
                yield from self._worktree_file_warnings(Repo(worktree.path))

    def _worktree_file_warnings(self, checkout: Repo) -> Iterator[Check]:
        """Yield one warning if this linked worktree has uncommitted work."""
        original = self._state.original.path
        work = [
            file
            for file in checkout.status()
            if checkout_files.is_work(checkout, file, original)
        ]
        if work:
            paths = listing(file.path for file in work)
            yield self._make_warning(
                "worktree",
                f"the worktree {checkout.path} has uncommitted files: {paths}",
                *uncommitted.uncommitted_file_remedies(checkout, work),
            )

    def _detached_commit_warnings(self) -> Iterator[Check]:
        """Yield a warning for each unlanded commit that a detached HEAD left behind."""
        left = reflog.abandoned_detached_commits(self._repo.reflog("HEAD"))
        for commit in self._loose_commits_at_risk(left):
            detail = (
                f"{short_id(commit)} was left on a detached HEAD, and has not landed"
            )
            yield self._make_warning(
                "detached", detail, self._new_branch_remedy(commit)
            )

    def _jj_commit_warnings(self) -> Iterator[Check]:
        """Yield one warning if jj keeps unlanded commits that are on no branch.

        jj keeps each of its commits under a ref, rewritten ones too.
        """
        if not (self._repo.path / ".jj").is_dir():
            return
        kept = list(self._repo.refs_with_prefix("refs/jj/").values())
        if commits := self._loose_commits_at_risk(kept):
            yield self._make_warning(
                "jj",
                f"jj has commits on no branch: {listing(map(short_id, commits), 5)}",
                self._new_branch_remedy(commits[0]),
                Remedy("if they are only old versions, run jj util gc --expire now"),
            )

    def _ignored_document_warnings(self) -> Iterator[Check]:
        """Yield one warning if git ignores files in a folder that is to be promoted."""
        subfolders = set((self._state.member.serves or {}).values())
        folders = [
            subfolder + source
            for subfolder in subfolders
            for source, _ in self._state.config.promote
        ]
        if not folders:
            return
        flags = ("-z", "--others", "--ignored", "--exclude-standard")
        listed = self._repo.quiet(
            "--literal-pathspecs", "ls-files", *flags, "--", *folders
        )
        if paths := listed.split("\0")[:-1]:
            add = self._repo.argv("update-index", "--add", "--", *paths)
            yield self._make_warning(
                "ignored",
                f"ignored, and so not promoted: {listing(paths)}",
                Remedy(
                    "move them out of the slot, or stop ignoring those that are work"
                ),
                local("stage them all the same", add),
            )
