"""Where work has to arrive: the original's base, then its remote's, asked now."""

from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple

from landed.verify.config import long_lived
from landed.verify.config.config import Config
from landed.verify.destination import base as bases
from landed.verify.git.repo import HEADS, Repo, is_repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.remote import choice, pushing
from landed.verify.remote.remote import Listing, Remote
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import local, publishes
from landed.verify.support.text import did_you_mean

_CORRECT_BASE = "correct the key base in landed.toml"


class Place(NamedTuple):
    kind: Literal["original", "remote"]
    where: str  # path or URL
    tip: Oid | LandedError


class Destination(NamedTuple):
    original: Repo
    config: Config
    source: Remote | None  # a remote of the original
    base: str
    trunk: str  # the usual base, which is a line even when work goes to another
    places: tuple[Place, ...]
    branches: Mapping[str, Oid]  # the remote's; empty if it gave no answer
    long_lived_branches: Mapping[str, Oid]  # at the last hop, the base included
    offline: bool = False
    every_place_decides: bool = False  # as in a slot; otherwise the local base may lag

    @property
    def remote(self) -> str | None:
        return self.source.name if self.source else None

    @property
    def target(self) -> Oid:
        """The base's tip at the last hop."""
        if isinstance(tip := self.places[-1].tip, LandedError):
            raise tip
        return tip

    @property
    def known_tips(self) -> list[Oid]:
        """The base's, at each hop that answered."""
        return [hop.tip for hop in self.places if isinstance(hop.tip, str)]

    @property
    def deciding_places(self) -> tuple[Place, ...]:
        """Work has landed when each of these has it. The others can only lag."""
        return self.places if self.every_place_decides else self.places[-1:]

    def is_long_lived(self, branch: str) -> bool:
        return branch == self.base or long_lived.is_long_lived(
            branch, self.trunk, self.config.lines
        )

    def is_protected(self, branch: str) -> bool:
        """Return whether it is long-lived, or is a default branch."""
        is_a_default = branch in long_lived.likely_defaults(self.original)
        return is_a_default or self.is_long_lived(branch)

    def long_lived_tips(self, store: Store, names: Collection[str]) -> dict[str, Oid]:
        """At the last hop, and readable in the store."""
        known = self.long_lived_branches
        for name in set(names) - known.keys():
            raise LandedError(
                f"there is no line {name}{did_you_mean(name, known)}",
                f"name one of: {', '.join(self.long_lived_branches)}",
            )
        tips = {name: self.long_lived_branches[name] for name in names}
        if self.source and not self.offline:
            self.source.obtain_branches(store, tips)
        return tips

    def other_places(self, repo: Repo, branch: str) -> list[Remote]:
        """Besides the hops, the repositories that a branch of repo is pushed to."""
        remotes = [
            place
            for each in (repo, self.original)
            for place in choice.places(each, branch, self.config.push_remote)
        ]
        places = choice.with_push_urls([*filter(None, [self.source]), *remotes])
        by_address = {place.address: place for place in reversed(places)}
        hops = (str(self.original.path), self.source and self.source.address)
        return [place for where, place in by_address.items() if where not in hops]


def find(
    original: Repo,
    config: Config,
    store: Store,
    offline: bool = False,
    line: str | None = None,
) -> Destination:
    """`line` takes the place of the usual base."""
    source = bases.remote_of(original, config)
    asked = None if offline else source
    answer = _answer(asked, config) if asked else Listing({}, None)
    trunk = _trunk(original, config, source, answer)
    base = line or trunk
    theirs = {} if isinstance(answer, LandedError) else answer.branches
    all_answered = not (offline or isinstance(answer, LandedError))
    if all_answered and not line and base not in {*original.branches, *theirs}:
        cause = f"neither {original.path} nor a remote has a branch {base}"
        raise LandedError(cause, _CORRECT_BASE)

    hops = [Place("original", str(original.path), _own_tip(original, source, base))]
    if asked:
        hops.append(
            Place("remote", asked.address, _remote_tip(store, asked, base, answer))
        )
    found = Destination(
        original, config, source, base, trunk, tuple(hops), theirs, {}, offline
    )
    return _with_lines(found, theirs if asked else original.branches)


def named(
    original: Repo,
    config: Config,
    source: Remote | None,
    target: tuple[str, Oid],
    branches: Mapping[str, Oid],
    offline: bool,
) -> Destination:
    """For a target that someone typed. The remote's `branches` may not be known."""
    name, commit = target
    hops = (Place("remote", name, commit),)
    found = Destination(
        original, config, source, name, name, hops, branches, {}, offline
    )
    remembered = original.under(f"refs/remotes/{found.remote}/")
    return _with_lines(found, branches or original.branches | remembered)


def _with_lines(found: Destination, branches: Mapping[str, Oid]) -> Destination:
    its_lines = {
        name: tip for name, tip in branches.items() if found.is_long_lived(name)
    }
    return found._replace(long_lived_branches=its_lines)


def of_a_receiver(repo: Repo, config: Config) -> Destination:
    """For a repository that is itself the one that others push to and read."""
    given = repo.config.get("landed.base") or config.base
    listing = Listing(repo.branches, repo.branch)
    base = bases.find_base(repo, given, Remote(repo, "."), listing) or ""
    absent = LandedError(
        f"{repo.path} has no branch {base}",
        "name the base with the setting landed.base of that repository",
    )
    hop = Place("original", str(repo.path), repo.branches.get(base, absent))
    found = Destination(repo, config, None, base, base, (hop,), {}, {}, offline=True)
    return _with_lines(found, repo.branches)


def _answer(remote: Remote, config: Config) -> Listing | LandedError:
    folder, original = remote.folder, remote.repo
    if folder and is_repo(folder) and Repo(folder).common_dir == original.common_dir:
        return LandedError(
            f"the remote {remote.name} of {original.path} is that repository itself",
            "point it at the repository that others read, or set remote = false",
        )
    try:
        return bases.ask(remote, config.base)
    except LandedError as problem:
        return problem


def _trunk(
    original: Repo, config: Config, remote: Remote | None, answer: Listing | LandedError
) -> str:
    listing = None if isinstance(answer, LandedError) else answer
    if trunk := bases.find_base(original, config.base, remote, listing):
        return trunk
    if isinstance(answer, LandedError):
        raise answer
    raise LandedError(
        f"{original.path} has no branch main or master",
        "name the base under the key base in landed.toml",
    )


def _own_tip(original: Repo, remote: Remote | None, base: str) -> Oid | LandedError:
    if base in original.branches:
        return original.branches[base]
    cause = f"{original.path} has no branch {base}"
    if not remote:
        return LandedError(cause, _CORRECT_BASE)
    fetch = remote.fetch_argv(f"{HEADS}{base}:{HEADS}{base}")
    return LandedError(cause, local(f"make it from {base} of {remote.name}", fetch))


def _remote_tip(
    store: Store, remote: Remote, base: str, answer: Listing | LandedError
) -> Oid | LandedError:
    if isinstance(answer, LandedError):
        return answer
    if base not in answer.branches:
        push = pushing.push_argv(remote, HEADS + base, HEADS + base)
        return LandedError(
            f"the remote has no branch {base}",
            f"decide whether all of {base} may be published, and if so push it",
            publishes(f"push all of {base} to {remote.name}", push),
        )
    try:
        remote.obtain_branches(store, {base: answer.branches[base]})
    except LandedError as problem:
        retry = local("make this work", remote.fetch_argv())
        return type(problem)(problem.cause, retry)
    return answer.branches[base]
