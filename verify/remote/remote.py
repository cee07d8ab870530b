"""Reading another repository: what it has now, and fetching from it."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import NamedTuple

from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Git, Oid
from landed.verify.git.scratch import Scratch
from landed.verify.remote import forges, transfer, urls
from landed.verify.remote.transfer import network_timeout
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Command, local

_ROW = re.compile(r"(?m)^(\w+)\t(.+?)(?:\^\{\})?$")
_fetch_numbers = count(1)  # each fetch into a store gets a folder of refs of its own


class BranchListing(NamedTuple):
    """A remote's branches with their tips, and its default branch."""

    branches: dict[str, Oid]
    default: str | None  # the branch that a fresh clone starts on


@dataclass(frozen=True)
class Remote:
    """Another repository, as git reaches it from `repo`.

    It remembers no answer, so each question is asked now.
    """

    repo: Repo  # whose settings reach it
    name: str  # one of that repository's remotes, or else a URL or a path

    @property
    def is_named(self) -> bool:
        """Return whether this is a configured remote, and not a bare URL or path."""
        return self.name in self.repo.remotes

    @property
    def configured_url(self) -> str:
        """Return its URL as it is configured, before any `insteadOf` rewrites it."""
        return self.repo.remotes.get(self.name, self.name)

    @property
    def url(self) -> str:
        """Return the URL that git fetches from, after any `insteadOf`.

        Git is asked only if there is such a rule.
        """
        if any(key.endswith(".insteadof") for key in self.repo.config):
            return self.repo.git("ls-remote", "--get-url", "--", self.name)
        return self.configured_url

    @property
    def push_urls(self) -> list[str]:
        """List the URLs that a push goes to. Usually that is just the fetch URL."""
        keys = self.repo.config
        has_rules = any(key.endswith(".pushinsteadof") for key in keys)
        url_count = sum(k == f"remote.{self.name}.url" for k, _ in self.repo.settings)
        has_others = f"remote.{self.name}.pushurl" in keys or url_count > 1
        if not (self.is_named and (has_rules or has_others)):
            return [self.url]
        listed = self.repo.git("remote", "get-url", "--push", "--all", "--", self.name)
        return listed.split("\n")

    @property
    def folder(self) -> Path | None:
        """Return the folder that git reads, or None if it is on another machine."""
        return urls.local_path(self.repo, self.url)

    @property
    def clone_url(self) -> str:
        """Return the URL or absolute path that a fresh clone would be made from."""
        return str(
            urls.local_path(self.repo, self.configured_url) or self.configured_url
        )

    @property
    def address(self) -> str:
        """Return its URL without credentials, in a form that works from any folder."""
        return urls.strip_credentials(self.clone_url)

    @property
    def label(self) -> str:
        """Return what messages and printed commands call it: its name, or its URL."""
        return self.name if self.is_named else self.address

    def forge_address(self) -> urls.Address | None:
        """Return its host and `owner/name` path, or None if it is on no forge.

        The configured URL counts, unless that is only an `insteadOf` shorthand with no
        host in it.
        """
        address = urls.parse(self.configured_url)
        if not address or "." not in address.host:
            address = urls.parse(self.url) or address
        return address if address and address.owner else None

    def has_url(self, url: str) -> bool:
        """Return whether this URL names the repository that the remote fetches from."""
        ours = {self.configured_url, self.url}
        return any(urls.is_same_repository(self.repo, url, each) for each in ours)

    def is_same_as(self, other: "Remote") -> bool:
        """Return whether both remotes fetch from one repository."""
        theirs = urls.make_absolute(other.repo, other.url)
        return self == other or urls.is_same_repository(self.repo, self.url, theirs)

    def receiver(self) -> "Remote":
        """Return the repository that a push to this remote reaches.

        That is the remote itself, unless its push URL names another, such as a fork.
        """
        pushed_to, read_from = self.push_urls, self.url
        if any(urls.is_same_repository(self.repo, u, read_from) for u in pushed_to):
            return self
        typed = self.repo.config.get(f"remote.{self.name}.pushurl")
        url = typed if typed and len(pushed_to) == 1 else pushed_to[0]
        return Remote(self.repo, urls.make_absolute(self.repo, url))

    # What it has. Only a flag narrows a listing: git matches patterns after the fact.

    def branches(self) -> dict[str, Oid]:
        """Ask the remote for its branches, and return their tips by name."""
        return _parse_refs(HEADS, self._ls_remote("--heads"))

    def tags(self) -> dict[str, Oid]:
        """Ask the remote for its tags, and return their commits by name.

        An annotated tag is listed twice, and the second time with its commit.
        """
        return _parse_refs("refs/tags/", self._ls_remote("--tags"))

    def listing(self) -> BranchListing:
        """Ask the remote for its branches and for its default branch.

        That costs more than the branches alone: to name its default branch, a server
        lists all of its pull request refs too.
        """
        answer = self._ls_remote("--symref", "HEAD", f"{HEADS}*")
        branches = _parse_refs(HEADS, answer)
        head = re.search(rf"(?m)^ref: {HEADS}(.+)\tHEAD$", answer)
        return BranchListing(
            branches, head[1] if head and head[1] in branches else None
        )

    def all_pull_request_heads(self) -> set[Oid]:
        """Ask the remote for the commits under all of its pull request refs.

        A busy project has tens of thousands, so this is a last resort.
        """
        rows = _ROW.findall(self._ls_remote("--refs"))
        return {commit for commit, ref in rows if forges.is_pull_request_ref(ref)}

    def _ls_remote(self, flag: str, *patterns: str) -> str:
        """Return the output of `git ls-remote`. Raise if that fails."""
        limit = network_timeout()
        try:
            words = ("ls-remote", flag, "--", self.name, *patterns)
            return self.repo.git(*words, timeout=limit)
        except LandedError as error:
            raise self.unreachable_error("the remote", error) from None

    def unreachable_error(self, what: str, error: LandedError) -> LandedError:
        """Return an error that says `what` cannot be reached, with a command to try."""
        retry = local(
            "check the network, the URL and your credentials, until git can list it",
            self.repo.argv("ls-remote", "--", self.label),
        )
        return type(error)(f"{what} cannot be reached: {error.cause}", retry)

    def may_have(self, store: Scratch, commits: Collection[Oid]) -> bool:
        """Return False only if the remote says that it has none of these commits.

        True is a hint: it has one of them, if only as garbage, or will not say.
        """
        tips = (f"--negotiation-tip={commit}" for commit in commits)
        words = ("fetch", "--negotiate-only", *tips, "--", self.name)
        git = self._scratch_git(store).with_config("protocol.version=2")
        done = git.call(*words, ok=range(256), timeout=network_timeout())
        common = set(done.stdout.decode().split())
        return done.returncode != 0 or not common.isdisjoint(commits)

    # Fetching into the scratch repository.

    def _scratch_git(self, store: Scratch) -> Git:
        """Return a git that runs in the store, and is set up to reach this remote."""
        return transfer.scratch_git(self.repo, store.git.path)

    def fetch_missing(self, store: Scratch, refs: Mapping[str, Oid]) -> None:
        """Fetch into the store those of these commits that it lacks.

        Each is keyed by the ref, or the id, under which the remote has it.
        """
        here = set(self.repo.branches.values())
        absent = [
            ref
            for ref, commit in refs.items()
            if commit not in here and not store.find_commit(commit)
        ]
        if absent:
            transfer.fetch(self._scratch_git(store), self.name, absent)

    def fetch_missing_branches(
        self, store: Scratch, branches: Mapping[str, Oid]
    ) -> None:
        """Fetch into the store those of these branches whose tips it lacks."""
        self.fetch_missing(store, {HEADS + name: tip for name, tip in branches.items()})

    def fetch_existing(
        self, store: Scratch, refs: Collection[str], timeout: float | None = None
    ) -> dict[str, Oid]:
        """Fetch those of these refs that it has, at once, and return their commits.

        A plain name fails a fetch if it is absent, and a pattern does not. The server
        lists only the refs that begin like a pattern, however many others it has.
        """
        folder = f"refs/fetched/{next(_fetch_numbers)}/"
        patterns = (f"{ref[:-1]}*{ref[-1]}" for ref in refs)
        refspecs = (f"{pattern}:{folder}{pattern}" for pattern in patterns)
        transfer.fetch(self._scratch_git(store), self.name, refspecs, timeout=timeout)
        form = "--format=%(objectname)%09%(refname)"
        fetched = _parse_refs(folder, store.git("for-each-ref", form, folder))
        return {ref: fetched[ref] for ref in refs if ref in fetched}

    # Fetching into the user's repository, which no reading command does.

    def fetch(self, *wanted: str, tags: bool = False) -> None:
        """Fetch refspecs, or commits by their ids, into the user's own repository.

        With `tags`, their tags follow.
        """
        git = self.repo.git.with_config("protocol.version=2")  # which takes any id
        flags = list(transfer.NO_SIDE_EFFECTS)
        if tags:
            flags.remove("--no-tags")
        words = ("fetch", "-q", *flags, "--", self.name, *wanted)
        git(*words, timeout=network_timeout(transfer=True))

    def fetch_argv(self, *wanted: str) -> Command:
        """Return a command, for a remedy, that fetches just these refs or commits."""
        flags = ("-q", "--no-tags", "--no-recurse-submodules")
        return self.repo.argv("fetch", *flags, "--", self.label, *wanted)


def is_known_host(repo: Repo, url: str) -> bool:
    """Return whether a URL is a folder, or on the host of one of the repo's remotes.

    Git already sends this repository's credentials to such a host.
    """
    remotes = (Remote(repo, name) for name in repo.remotes)
    known = (each for r in remotes for each in (r.configured_url, r.url, *r.push_urls))
    return urls.is_local(url) or any(urls.is_same_host(url, each) for each in known)


def _parse_refs(prefix: str, listed: str) -> dict[str, Oid]:
    """Return the commits of the listed refs that begin with `prefix`, by the rest.

    `listed` has the form of the output of `git ls-remote`.
    """
    rows = ((ref, oid) for oid, ref in _ROW.findall(listed) if ref.startswith(prefix))
    return {ref.removeprefix(prefix): oid for ref, oid in rows}
