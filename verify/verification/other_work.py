"""What lies around a repo's work: not asked about, but lost if the clone is."""

from collections.abc import Callable, Iterator, Sequence

from landed.verify.git import reflog
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.judge import checkout_files, lineage
from landed.verify.judge.policy import Assessment, WorkState
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import Finding, short
from landed.verify.records import pins
from landed.verify.remedies import choices, restacking, uncommitted
from landed.verify.support.remedy import Remedy, discards, local
from landed.verify.support.text import listing
from landed.verify.verification.report import Check, Status

Assessments = Callable[[Sequence[Tip]], list[Assessment]]

# The names of the checks that tell of unlanded work in another place.
PLACES = ("branch", "stash", "worktree", "detached", "jj")


class OtherWork:
    """Each is a warning. `known` are the commits that have checks of their own."""

    def __init__(
        self,
        repo_state: RepoState,
        rulings: Assessments,
        known: set[Oid],
        has_work: bool,
    ) -> None:
        # A slot with no work on its branch may have done it on one that it pushed.
        self._counts_pushed_branches = bool(repo_state.slot.file) and not has_work
        self.repo_state = repo_state
        self.repo = repo_state.repo
        self._rulings = rulings
        self._known = known

    def checks(self) -> Iterator[Check]:
        yield from self._abandoned()
        yield from self._branches()
        yield from self._stash()
        yield from self._worktrees()
        yield from self._detached_commits()
        yield from self._jj_commits()
        yield from self._ignored_documents()

    def _warn(
        self, name: str, detail: str, *remedies: Remedy, harmless: bool = False
    ) -> Check:
        repo = self.repo_state.member.name
        return Check(repo, name, Status.WARN, detail, remedies, harmless=harmless)

    def _at_risk(self, tips: Sequence[Tip]) -> list[tuple[Tip, Assessment]]:
        unknown = [tip for tip in tips if tip.commit not in self._known]
        judged = zip(unknown, self._rulings(unknown) if unknown else [], strict=True)
        return [(tip, ruling) for tip, ruling in judged if not ruling.may_archive]

    def _abandoned(self) -> Iterator[Check]:
        for pin in pins.of_checkout(self.repo, "abandoned"):
            tip = Tip(Role.OTHER, "", pin.commit)
            if pin.commit not in self._known and not self._rulings([tip])[0].passes:
                forget = self.repo.argv("update-ref", "-d", pin.ref)
                yield self._warn(
                    "abandoned",
                    f"work on {pin.branch} was given up, and is kept at {pin.ref}",
                    Remedy("leave it there for as long as it may be wanted"),
                    discards("forget it for good", forget),
                    harmless=True,
                )

    def _branches(self) -> Iterator[Check]:
        repo = self.repo
        tips = [
            Tip(Role.OTHER, name, commit)
            for name, commit in repo.branches.items()
            if not (repo.linked and repo.refs[HEADS + name].checked_out_in)
        ]
        made_here = {
            move.commit for move in repo.reflog("HEAD") if move.made_the_commit
        }
        for tip, ruling in self._at_risk(tips):
            # A worktree's branches live in its original, and most are other people's.
            is_anothers = repo.linked and tip.commit not in made_here
            is_safe = ruling.state is WorkState.PUSHED
            if is_safe and (is_anothers or not self._counts_pushed_branches):
                continue
            held = repo.refs[HEADS + tip.name].checked_out_in
            name = f"{tip.name} (in {held})" if held else tip.name
            finding = ruling.finding
            yield self._warn(
                "branch",
                f"another branch, {name}, is not proved: {finding.describe()}",
                *finding.remedies or self._for_a_branch(tip, finding),
                harmless=is_anothers,
            )

    def _for_a_branch(self, tip: Tip, no: Finding) -> Sequence[Remedy]:
        """One that lies on top of the work is the next part of it, and no dead end."""
        state = self.repo_state
        if restacks := restacking.with_restack(state, tip, no, state.base).remedies:
            return restacks
        works = (each for each in state.branch_tips if each.role is Role.BRANCH)
        made = set().union(*(lineage.made_here(state, work) for work in works))
        if made.intersection(state.store.merge_bases(tip.commit, *made)):
            return [Remedy(f"{tip.name} lies on top of this work: land it in its turn")]
        advice = f"decide whether {tip.name} is wanted: land it, push it or give it up"
        return [Remedy(advice), choices.drop(state, tip.name)]

    def _stash(self) -> Iterator[Check]:
        repo = self.repo
        log = repo.reflog("refs/stash") if "refs/stash" in repo.refs else []
        if repo.linked:  # worktrees share a stash, whose entries name their branches
            branch = repo.branch or "(no branch)"
            log = [each for each in log if f"on {branch}: ".lower() in each.why.lower()]
        if log:
            yield self._warn(
                "stash",
                "it has a stash",
                Remedy("decide whether the stash is wanted, and apply or drop it"),
                local("apply it", repo.argv("stash", "apply", log[-1].commit)),
            )

    def _keep(self, commit: Oid) -> Remedy:
        branch = self.repo.free_branch_name(f"kept-{short(commit)}")
        make = self.repo.argv("branch", "--", branch, commit)
        return local(f"name it {branch}, so that it can be landed or dropped", make)

    def _unnamed(self, commits: Sequence[Oid]) -> list[Oid]:
        """Those of these commits that are at risk, and that no branch or pin has."""
        if not commits:
            return []
        repo, store = self.repo, self.repo_state.store
        named = [*repo.branches.values(), *self._known]
        loose = [c for c in commits if store.commits(c, named, "--max-count=1")]
        tips = [Tip(Role.OTHER, "", commit) for commit in loose]
        return [tip.commit for tip, _ in self._at_risk(tips)]

    def _worktrees(self) -> Iterator[Check]:
        repo = self.repo
        if repo.linked or not (repo.common_dir / "worktrees").is_dir():
            return
        for tree in repo.worktrees()[1:]:
            detached = [tree.head] if tree.head and not tree.branch else []
            for commit in self._unnamed(detached):
                detail = f"the worktree {tree.path} has commits on no branch"
                yield self._warn("worktree", detail, self._keep(commit))
            if (tree.path / ".git").exists():
                yield from self._worktree_files(Repo(tree.path))

    def _worktree_files(self, checkout: Repo) -> Iterator[Check]:
        original = self.repo_state.original.path
        files = checkout.status()
        if work := [f for f in files if checkout_files.is_work(checkout, f, original)]:
            paths = listing(file.path for file in work)
            yield self._warn(
                "worktree",
                f"the worktree {checkout.path} has uncommitted files: {paths}",
                *uncommitted.for_uncommitted(checkout, work),
            )

    def _detached_commits(self) -> Iterator[Check]:
        for commit in self._unnamed(reflog.left_detached(self.repo.reflog("HEAD"))):
            detail = f"{short(commit)} was left on a detached HEAD, and has not landed"
            yield self._warn("detached", detail, self._keep(commit))

    def _jj_commits(self) -> Iterator[Check]:
        """jj keeps each of its commits under a ref, rewritten ones too."""
        if not (self.repo.path / ".jj").is_dir():
            return
        commits = self._unnamed(list(self.repo.under("refs/jj/").values()))
        if commits:
            yield self._warn(
                "jj",
                f"jj has commits on no branch: {listing(map(short, commits), 5)}",
                self._keep(commits[0]),
                Remedy("if they are only old versions, run jj util gc --expire now"),
            )

    def _ignored_documents(self) -> Iterator[Check]:
        serves, config = self.repo_state.member.serves, self.repo_state.config
        subfolders = set((serves or {}).values())
        folders = [sub + source for sub in subfolders for source, _ in config.promote]
        if not folders:
            return
        flags = ("-z", "--others", "--ignored", "--exclude-standard")
        listed = self.repo.quiet(
            "--literal-pathspecs", "ls-files", *flags, "--", *folders
        )
        if paths := listed.split("\0")[:-1]:
            add = self.repo.argv("update-index", "--add", "--", *paths)
            yield self._warn(
                "ignored",
                f"ignored, and so not promoted: {listing(paths)}",
                Remedy(
                    "move them out of the slot, or stop ignoring those that are work"
                ),
                local("stage them all the same", add),
            )
