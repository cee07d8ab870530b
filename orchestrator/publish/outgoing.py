"""The one check of what is about to leave. The code in front of it may be wrong.

It asks, in this order: where? whose? somebody's branch? all of it? nothing else?
harmless? tested? Only an `OutgoingPush` can be pushed, and making one asks them all.
"""

from collections.abc import Sequence
from typing import NamedTuple

from landed.orchestrator.publish import carrying, hazards, rebuilt, undoing, unfiltered
from landed.orchestrator.publish.pull_request import PullRequestBranch
from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.state import pinning
from landed.orchestrator.state.outcomes import Ask, Stuck
from landed.orchestrator.state.pushed import Rebased
from landed.orchestrator.state.required import Pass
from landed.orchestrator.state.rewrites import Dropped
from landed.orchestrator.state.stored import Close
from landed.verify.config import CONFIG, own_config
from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.proof.finding import short
from landed.verify.records.claims import past_stamps
from landed.verify.remote import pushing
from landed.verify.remote.remote import Remote
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import first_remedy_of, publishes
from landed.verify.support.text import listing


class OutgoingWork(NamedTuple):
    """One close's part of what leaves. In a batch, each lies on the one before."""

    close: Close
    plan: PushPlan
    top: Oid  # where its part ends

    @property
    def is_rebased(self) -> bool:
        """Its commits are not the branch's own, but those that we made of them."""
        route = self.plan
        is_merged_by_hand = route.has_landed and self.top == route.onto
        as_they_are = (
            route.tip.commit,
            past_stamps(route.repo_state.store, route.tip.commit),
        )
        return not is_merged_by_hand and self.top not in as_they_are


class OutgoingPush:
    def __init__(
        self,
        works: Sequence[OutgoingWork],
        passes: Sequence[Pass],
        request: PullRequestBranch | None = None,
        lease: Oid | None = None,
    ) -> None:
        """`lease` is the tip that a request's branch may lose."""
        first = works[0]
        way = first.plan
        self.works, self.commit = works, works[-1].top
        self.remote, self.branch = _where(works, request)
        self.is_pull_request = request is not None
        # The push goes through only while the branch is where this check saw it.
        self.replaces = (request.theirs or "") if request else way.target
        store = way.repo_state.store
        may_be_lost = self.replaces in ("", lease)
        if not (may_be_lost or store.reaches(self.commit, self.replaces)):
            cause = f"{short(self.commit)} is not on top of {self.branch}"
            raise LandedError(cause, first.close.call_again())
        below = way.target
        self.rebases: dict[str, Rebased] = {}  # by the close that each is for
        for work in works:
            check_work(work, below)
            if work.is_rebased:
                rebased = Rebased(work.plan.tip.commit, below, work.top)
                self.rebases[work.close.record.close] = rebased
            below = work.top
        _refuse_unreadable_rules(way, self.commit)
        self.covers = store.commits(self.commit, [way.target])
        self.tree = store.commit(self.commit).tree
        self.passes = _tested(first.close, way.name, self.tree, passes)


def _where(
    works: Sequence[OutgoingWork], request: PullRequestBranch | None
) -> tuple[Remote | None, str]:
    """With no remote, the work leaves for the original's base."""
    _, way, top = works[0]
    repo_state = way.repo_state
    base, home = repo_state.base, repo_state.destination.source
    for other, its_way, _ in works:
        each = its_way.repo_state
        if other.record.bases.get(each.member.name) != base or not _shares(each, way):
            cause = f"the close of {other.slot.root} was not begun for this {base}"
            raise Stuck("WRONG_BASE", cause, "abandon that close, and begin again")
    if request:
        if request.branch == base and not request.is_fork:
            cause = f"a request cannot be made from {base} itself"
            raise Stuck("WRONG_BASE", cause, "give the slot a branch of its own")
        return _from_the_checkout(way, request.remote), request.branch
    if home and (receiver := home.receiver()) != home:
        bring = Remote(home.repo, str(repo_state.repo.path)).fetch_argv(top)
        direct = pushing.push_argv(Remote(home.repo, home.address), top, HEADS + base)
        raise Stuck(
            "PUSH_URL",
            f"{home.name} is read from {home.address}, and its push URL, "
            f"{receiver.address}, names another repository",
            f"give {home.name} one URL, that of the repository which others read",
            'where the push URL is a fork, set land = "pr" in landed.toml',
            publishes(f"push the work to {base} of {home.address}", bring, direct),
        )
    return home and _from_the_checkout(way, home), base


def _shares(repo_state: RepoState, way: PushPlan) -> bool:
    ours = way.repo_state
    return (
        repo_state.original.common_dir.samefile(ours.original.common_dir)
        and repo_state.destination.remote == ours.destination.remote
    )


def _from_the_checkout(way: PushPlan, remote: Remote) -> Remote:
    """In a worktree, or the hooks would go by the main checkout's own close."""
    repo = way.repo_state.repo
    is_worktree = repo.common_dir == remote.repo.common_dir
    is_relative = remote.typed_url.startswith(".")
    return Remote(repo, remote.name) if is_worktree and not is_relative else remote


def check_work(work: OutgoingWork, below: Oid) -> None:
    """Ask the questions about what lies between `below` and the work's top."""
    close, way, top = work
    new = way.repo_state.store.commits(top, [below])
    if private := set(new).intersection(way.private):
        cause = f"{way.tip.name} still has the private {listing(map(short, private))}"
        raise LandedError(cause, close.call_again())
    ask_about(close, way)
    unfiltered.refuse(way)
    if work.is_rebased:
        rebuilt.require_only_the_work(close, way, Rebased(way.tip.commit, below, top))
    elif way.needs_replay and not close.lands_by_pull_request(way.name):
        cause = f"{way.tip.name} is not ready to land on {way.repo_state.base}"
        raise LandedError(cause, close.call_again())


def ask_about(close: Close, way: PushPlan) -> None:
    """Raise the questions about the branch itself. They can be asked at any time."""
    carrying.ask_if_it_carries_a_branch(close, way)
    ask_if_work_is_dropped(close, way.repo_state)
    undoing.ask_if_it_undoes_work(close, way)
    hazards.ask_about_hazards(close, way)


def may_be_rewritten(close: Close, state: RepoState) -> bool:
    """Return whether a person may still confirm that the branch has dropped work.

    That is so until the tail starts, for as long as a pull request can be amended, and
    for what is left after a conflict in our own rebase.
    """
    name = state.member.name
    if not close.record.tail_started or close.lands_by_pull_request(name):
        return True
    rebased = close.record.replays.get(name, [])[:1]
    dropped = pinning.dropped(close.record, state) if rebased else []
    return bool(dropped) and all(
        [each.pin.commit] == rebased and not each.emptied for each in dropped
    )


def fingerprint(rewrites: Sequence[Dropped]) -> str:
    return " ".join(f"{each.pin.commit}>{each.now}" for each in rewrites)


def ask_if_work_is_dropped(close: Close, repo_state: RepoState) -> None:
    name, rewrites = repo_state.member.name, pinning.dropped(close.record, repo_state)
    if not rewrites:
        return
    key, pin = f"work_dropped:{name}", rewrites[0].pin
    paths = listing(sorted({path for each in rewrites for path in each.paths}))
    prompt = (
        f"{pin.branch} in {name} lacks the work pinned at {short(pin.commit)}: {paths}."
    )
    keys = {"PATHS": paths, "RESTORE": first_remedy_of(rewrites[0].remedies)}
    if may_be_rewritten(close, repo_state) and not any(
        each.emptied for each in rewrites
    ):
        prompt += " A person has to say whether that was meant."
        keys["CONFIRM"] = close.again(f"step_done={key}")
    raise Ask(key, prompt, keys, "work_dropped", fingerprint(rewrites))


def _refuse_unreadable_rules(way: PushPlan, commit: Oid) -> None:
    """Every later close reads the base's landed.toml, and would stop at it."""
    store = way.repo_state.store
    if store.entry(commit, CONFIG) != store.entry(way.target, CONFIG):
        try:
            own_config.on_base(store, way.tip.name, [commit])
        except LandedError as problem:
            advice = f"correct {CONFIG} on {way.tip.name}, and commit that"
            raise Stuck("BAD_CONFIG", problem.cause, advice) from None


def _tested(close: Close, name: str, tree: Oid, passes: Sequence[Pass]) -> list[Pass]:
    on_it = {each.step.key: each for each in passes if each.trees.get(name) == tree}
    steps = close.plan.required_of(name)
    if lacking := [step.key for step in steps if step.key not in on_it]:
        cause = f"{listing(lacking)} has not passed on the tree that would land"
        raise LandedError(cause, close.call_again())
    return [on_it[step.key] for step in steps]
