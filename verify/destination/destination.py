"""Where work has to arrive: the original's base, then its remote's, asked now."""

from collections.abc import Collection, Container, Mapping
from typing import Literal, NamedTuple

from landed.verify.config import long_lived
from landed.verify.config.config import Config
from landed.verify.destination import base as bases
from landed.verify.git.repo import HEADS, Repo, is_repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.remote import choice, pushing
from landed.verify.remote.remote import BranchListing, Remote
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import local, publishes
from landed.verify.support.text import did_you_mean

_CORRECT_BASE = "correct the key base in landed.toml"


class Place(NamedTuple):
    """One repository in which work has to arrive: the original, or the remote."""

    kind: Literal["original", "remote"]
    where: str  # its path or URL
    commit: Oid | None = None  # the tip of the base there, if that could be read
    error: LandedError | None = None  # why it could not

    def require_commit(self) -> Oid:
        """Return the tip of the base here, or raise the error that kept it unknown."""
        if self.error:
            raise self.error
        assert self.commit
        return self.commit


class Destination(NamedTuple):
    """The base branch on which one repo's work has to land, and who has that branch."""

    original: Repo
    config: Config
    source: Remote | None  # the original's remote on which work lands, if there is one
    base: str
    trunk: str  # the usual base, which is long-lived even when work goes to another
    places: tuple[Place, ...]  # the original, and then the remote if it was asked
    branches: Mapping[str, Oid]  # the remote's; empty if it gave no answer
    long_lived_branches: Mapping[str, Oid]  # in the last place, the base included
    offline: bool = False
    every_place_decides: bool = False  # as in a slot; otherwise the local base may lag
    chosen_for: str | None = None  # the work's branch, whose base this is in any case

    @property
    def remote(self) -> str | None:
        """Return the name of the remote on which work lands, if there is one."""
        return self.source.name if self.source else None

    @property
    def target(self) -> Oid:
        """Return the base's tip on the remote, or in the original if none was asked.

        Raise if it could not be read.
        """
        return self.places[-1].require_commit()

    @property
    def known_tips(self) -> list[Oid]:
        """List the base's tip in each place that answered, the original's first."""
        return [place.commit for place in self.places if place.commit]

    @property
    def deciding_places(self) -> tuple[Place, ...]:
        """Return the places that must all have the work for it to count as landed.

        In a slot that is every place. Elsewhere it is the last, and the other may lag.
        """
        if self.every_place_decides:
            return self.places
        return (self.places[-1],)

    def qualified_name(self, branch: str) -> str:
        """Return a name like `origin/1.x` for `--into`; with no remote, just `1.x`."""
        return f"{self.remote}/{branch}" if self.remote else branch

    def is_long_lived(self, branch: str) -> bool:
        """Return whether this is the name of the base or another long-lived branch."""
        return branch == self.base or long_lived.is_long_lived(
            branch, self.trunk, self.config.lines
        )

    def is_protected(self, branch: str) -> bool:
        """Return whether the branch is long-lived, or may be a default branch."""
        is_a_default = branch in long_lived.likely_default_branches(self.original)
        return is_a_default or self.is_long_lived(branch)

    def long_lived_tips(self, store: Store, names: Collection[str]) -> dict[str, Oid]:
        """Return these long-lived branches' tips by name, and fetch any that is absent.

        The tips are those of the last place. Raise if it has no such branch.
        """
        known = self.long_lived_branches
        if unknown := set(names) - known.keys():
            name = min(unknown)
            raise LandedError(
                f"no long-lived branch is called {name}{did_you_mean(name, known)}",
                f"name one of: {', '.join(known)}",
            )
        tips = {name: known[name] for name in names}
        if self.source and not self.offline:
            self.source.fetch_missing_branches(store, tips)
        return tips

    def with_base(self, store: Store, base: str) -> "Destination":
        """Return this destination with another base, whose tip is fetched if absent.

        The remote is not asked for its branches again.
        """
        places = [_original_place(self.original, self.source, base)]
        branches: Mapping[str, Oid] = self.original.branches
        if self.source and not self.offline:
            branches = self.branches
            if branches:
                places.append(_remote_place(store, self.source, base, branches))
                places = _advise_if_gone(places, base, self.original, branches)
            else:
                places.append(self.places[-1])  # with the error of a silent remote
        other = self._replace(base=base, places=tuple(places), chosen_for=None)
        return _fill_in_long_lived_branches(other, branches)

    def other_push_remotes(self, repo: Repo, branch: str) -> list[Remote]:
        """List the repositories that a branch is pushed to, such as a fork.

        The original and the destination's own remote are left out.
        """
        remotes = [self.source] if self.source else []
        for each in (repo, self.original):
            remotes += choice.list_branch_remotes(each, branch, self.config.push_remote)
        remotes = choice.expand_push_urls(remotes)
        by_address = {remote.address: remote for remote in reversed(remotes)}
        by_address.pop(str(self.original.path), None)
        if self.source:
            by_address.pop(self.source.address, None)
        return list(by_address.values())


def read_destination(
    original: Repo,
    config: Config,
    store: Store,
    offline: bool = False,
    chosen_base: str | None = None,
) -> Destination:
    """Return the destination, with the base's tip in the original and on its remote.

    The remote is asked unless `offline`, and its tip is fetched into the store.
    `chosen_base` takes the place of the usual base.

    Raise if no base can be found. A remote that fails raises nothing otherwise, and its
    `Place` has the error.
    """
    source = bases.choose_remote(original, config)
    asked = None if offline else source
    listing, remote_error = BranchListing({}, None), None
    if asked:
        try:
            listing = _list_branches(asked, config.base)
        except LandedError as error:
            remote_error = error

    trunk = bases.find_base(original, config.base, source, listing)
    has_commits = original.head or original.branches or listing.branches
    if not (trunk or remote_error or has_commits):
        raise LandedError(f"{original.path} has no commits yet", "make a first commit")
    if not trunk:
        raise remote_error or LandedError(
            f"{original.path} has no branch main or master",
            "name the base under the key base in landed.toml",
        )
    base = chosen_base or trunk
    exists = base in original.branches or base in listing.branches
    if not (exists or chosen_base or offline or remote_error):
        cause = f"neither {original.path} nor a remote has a branch {base}"
        raise LandedError(cause, _CORRECT_BASE)

    places = [_original_place(original, source, base)]
    if asked and remote_error:
        places.append(Place("remote", asked.address, error=remote_error))
    elif asked:
        places.append(_remote_place(store, asked, base, listing.branches))
        places = _advise_if_gone(places, base, original, listing.branches)
    destination = Destination(
        original,
        config,
        source,
        base=base,
        trunk=trunk,
        places=tuple(places),
        branches=listing.branches,
        long_lived_branches={},
        offline=offline,
    )
    last_branches = listing.branches if asked else original.branches
    return _fill_in_long_lived_branches(destination, last_branches)


def destination_for_target(
    original: Repo,
    config: Config,
    source: Remote | None,
    target: tuple[str, Oid],
    branches: Mapping[str, Oid],
    offline: bool,
) -> Destination:
    """Return a destination whose only place is a target that somebody typed.

    `target` is its name and its commit. `branches` are the remote's, and are empty if
    they are not known.
    """
    name, commit = target
    destination = Destination(
        original,
        config,
        source,
        base=name,
        trunk=name,
        places=(Place("remote", name, commit),),
        branches=branches,
        long_lived_branches={},
        offline=offline,
    )
    if branches:
        return _fill_in_long_lived_branches(destination, branches)
    last_fetched = original.refs_with_prefix(f"refs/remotes/{destination.remote}/")
    return _fill_in_long_lived_branches(destination, original.branches | last_fetched)


def destination_for_receiver(repo: Repo, config: Config) -> Destination:
    """Return the destination of a repository that others push to: its own base.

    That is the git setting `landed.base`, or else the config's base, or else its
    default branch.
    """
    given = repo.config.get("landed.base") or config.base
    listing = BranchListing(repo.branches, repo.branch)
    base = bases.find_base(repo, given, Remote(repo, "."), listing) or ""
    if base in repo.branches:
        place = Place("original", str(repo.path), repo.branches[base])
    else:
        absent = LandedError(
            f"{repo.path} has no branch {base}",
            "name the base with the setting landed.base of that repository",
        )
        place = Place("original", str(repo.path), error=absent)
    destination = Destination(
        repo,
        config,
        source=None,
        base=base,
        trunk=base,
        places=(place,),
        branches={},
        long_lived_branches={},
        offline=True,
    )
    return _fill_in_long_lived_branches(destination, repo.branches)


def _fill_in_long_lived_branches(
    destination: Destination, branches: Mapping[str, Oid]
) -> Destination:
    """Return the destination, with `long_lived_branches` picked from these branches."""
    picked = {
        name: tip for name, tip in branches.items() if destination.is_long_lived(name)
    }
    return destination._replace(long_lived_branches=picked)


def _list_branches(remote: Remote, named_base: str | None) -> BranchListing:
    """Ask the remote for its branches. Raise if it is silent, or is the original."""
    folder, original = remote.folder, remote.repo
    if folder and is_repo(folder) and Repo(folder).common_dir == original.common_dir:
        raise LandedError(
            f"the remote {remote.name} of {original.path} is that repository itself",
            "point it at the repository that others read, or set remote = false",
        )
    return bases.list_remote_branches(remote, named_base)


def _original_place(original: Repo, remote: Remote | None, base: str) -> Place:
    """Return the original as a place, with an error if it lacks the base branch."""
    place = Place("original", str(original.path))
    if base in original.branches:
        return place._replace(commit=original.branches[base])
    cause = f"{original.path} has no branch {base}"
    if not remote:
        return place._replace(error=LandedError(cause, _CORRECT_BASE))
    fetch = remote.fetch_argv(f"{HEADS}{base}:{HEADS}{base}")
    remedy = local(f"make it from {base} of {remote.name}", fetch)
    return place._replace(error=LandedError(cause, remedy))


def _advise_if_gone(
    places: list[Place], base: str, original: Repo, remote_branches: Container[str]
) -> list[Place]:
    """Return the places, with other advice if none has the base to fetch or to push."""
    if base in original.branches or base in remote_branches:
        return places
    advice = (
        f"correct the name {base}, or, if that branch was deleted, decide whether the "
        "work is still wanted, and cherry-pick it onto a branch that is left"
    )
    return [
        place._replace(error=place.error and LandedError(place.error.cause, advice))
        for place in places
    ]


def _remote_place(
    store: Store, remote: Remote, base: str, branches: Mapping[str, Oid]
) -> Place:
    """Return the remote as a place, having fetched its base's tip into the store.

    The place has an error if the remote's `branches` lack the base, or the fetch fails.
    """
    place = Place("remote", remote.address)
    if base not in branches:
        push = pushing.push_argv(remote, HEADS + base, HEADS + base)
        absent = LandedError(
            f"the remote has no branch {base}",
            f"decide whether all of {base} may be published, and if so push it",
            publishes(f"push all of {base} to {remote.name}", push),
        )
        return place._replace(error=absent)
    try:
        remote.fetch_missing_branches(store, {base: branches[base]})
    except LandedError as error:
        retry = local("fetch by hand, and mend what git reports", remote.fetch_argv())
        return place._replace(error=type(error)(error.cause, retry))
    return place._replace(commit=branches[base])
