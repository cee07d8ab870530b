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
from landed.verify.remote.transfer import network_limit
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Command, local

_ROW = re.compile(r"(?m)^(\w+)\t(.+?)(?:\^\{\})?$")
_fetches = count(1)


class Listing(NamedTuple):
    branches: dict[str, Oid]
    default: str | None  # the branch that a fresh clone starts on


@dataclass(frozen=True)
class Remote:
    """It remembers no answer, so each question is asked now."""

    repo: Repo  # whose settings reach it
    name: str  # one of that repository's remotes, or else a URL or a path

    @property
    def is_named(self) -> bool:
        return self.name in self.repo.remotes

    @property
    def typed_url(self) -> str:
        return self.repo.remotes.get(self.name, self.name)

    @property
    def url(self) -> str:
        """Where git fetches from. Unless a rule rewrites URLs, that takes no asking."""
        if any(key.endswith(".insteadof") for key in self.repo.config):
            return self.repo.git("ls-remote", "--get-url", "--", self.name)
        return self.typed_url

    @property
    def push_urls(self) -> list[str]:
        keys = self.repo.config
        has_rules = any(key.endswith(".pushinsteadof") for key in keys)
        urls_given = [
            k for k, _ in self.repo.settings if k == f"remote.{self.name}.url"
        ]
        has_others = f"remote.{self.name}.pushurl" in keys or len(urls_given) > 1
        if not (self.is_named and (has_rules or has_others)):
            return [self.url]
        listed = self.repo.git("remote", "get-url", "--push", "--all", "--", self.name)
        return listed.split("\n")

    @property
    def folder(self) -> Path | None:
        """The folder that git reads, unless it is on another machine."""
        return urls.local_path(self.repo, self.url)

    @property
    def clone_url(self) -> str:
        """What a fresh clone would be made from."""
        return str(urls.local_path(self.repo, self.typed_url) or self.typed_url)

    @property
    def address(self) -> str:
        """Its URL as it can be shown, and used from any folder."""
        return urls.shown(self.clone_url)

    @property
    def label(self) -> str:
        """What a message or a printed command calls it."""
        return self.name if self.is_named else self.address

    def on_its_forge(self) -> urls.Address | None:
        """As typed, unless that is only an `insteadOf` shorthand with no host in it."""
        typed = urls.parse(self.typed_url)
        found = typed if typed and "." in typed.host else urls.parse(self.url) or typed
        return found if found and found.owner else None

    def is_at(self, url: str) -> bool:
        ours = {self.typed_url, self.url}
        return any(urls.is_same_repository(self.repo, url, each) for each in ours)

    def is_same_as(self, other: "Remote") -> bool:
        theirs = urls.absolute(other.repo, other.url)
        return self == other or urls.is_same_repository(self.repo, self.url, theirs)

    def receiver(self) -> "Remote":
        """The repository that a push to this one reaches. It may be a fork."""
        pushed_to, read_from = self.push_urls, self.url
        if any(urls.is_same_repository(self.repo, u, read_from) for u in pushed_to):
            return self
        typed = self.repo.config.get(f"remote.{self.name}.pushurl")
        url = typed if typed and len(pushed_to) == 1 else pushed_to[0]
        return Remote(self.repo, urls.absolute(self.repo, url))

    # What it has. Only a flag narrows a listing: git matches patterns after the fact.

    def branches(self) -> dict[str, Oid]:
        return _under(HEADS, self._list("--heads"))

    def tags(self) -> dict[str, Oid]:
        """An annotated tag is listed twice, and the second time with its commit."""
        return _under("refs/tags/", self._list("--tags"))

    def listing(self) -> Listing:
        """To name its default branch, a server lists all of its review refs too."""
        answer = self._list("--symref", "HEAD", f"{HEADS}*")
        branches = _under(HEADS, answer)
        head = re.search(rf"(?m)^ref: {HEADS}(.+)\tHEAD$", answer)
        return Listing(branches, head[1] if head and head[1] in branches else None)

    def all_pull_request_heads(self) -> set[Oid]:
        """A busy project has tens of thousands, so this is a last resort."""
        rows = _ROW.findall(self._list("--refs"))
        return {commit for commit, ref in rows if forges.is_pull_request_ref(ref)}

    def _list(self, flag: str, *patterns: str) -> str:
        limit = network_limit()
        try:
            words = ("ls-remote", flag, "--", self.name, *patterns)
            return self.repo.git(*words, timeout=limit)
        except LandedError as problem:
            raise self.unreachable("the remote", problem) from None

    def unreachable(self, what: str, problem: LandedError) -> LandedError:
        retry = local("make this work", self.repo.argv("ls-remote", "--", self.label))
        return type(problem)(f"{what} cannot be reached: {problem.cause}", retry)

    def may_have(self, store: Scratch, commits: Collection[Oid]) -> bool:
        """A hint: it has one of these objects, if only as garbage, or will not say."""
        tips = (f"--negotiation-tip={commit}" for commit in commits)
        words = ("fetch", "--negotiate-only", *tips, "--", self.name)
        git = self._into(store).with_config("protocol.version=2")
        done = git.call(*words, ok=range(256), timeout=network_limit())
        common = set(done.stdout.decode().split())
        return done.returncode != 0 or not common.isdisjoint(commits)

    # Fetching into the scratch repository.

    def _into(self, store: Scratch) -> Git:
        return transfer.connected(self.repo, store.git.path)

    def obtain(self, store: Scratch, refs: Mapping[str, Oid]) -> None:
        """Make these commits readable, each by the ref or id under which it is had."""
        here = set(self.repo.branches.values())
        absent = [
            ref
            for ref, commit in refs.items()
            if commit not in here and not store.find(commit)
        ]
        if absent:
            transfer.fetch(self._into(store), self.name, absent)

    def obtain_branches(self, store: Scratch, branches: Mapping[str, Oid]) -> None:
        self.obtain(store, {HEADS + name: tip for name, tip in branches.items()})

    def fetch_existing(
        self, store: Scratch, refs: Collection[str], timeout: float | None = None
    ) -> dict[str, Oid]:
        """Fetch those of these refs that it has, in one question.

        A plain name fails a fetch if it is absent, and a pattern does not. The server
        lists only the refs that begin like a pattern, however many others it has.
        """
        folder = f"refs/fetched/{next(_fetches)}/"
        patterns = (f"{ref[:-1]}*{ref[-1]}" for ref in refs)
        refspecs = (f"{pattern}:{folder}{pattern}" for pattern in patterns)
        transfer.fetch(self._into(store), self.name, refspecs, timeout=timeout)
        form = "--format=%(objectname)%09%(refname)"
        fetched = _under(folder, store.git("for-each-ref", form, folder))
        return {ref: fetched[ref] for ref in refs if ref in fetched}

    # Fetching into the user's repository, which no reading command does.

    def fetch(self, *wanted: str, tags: bool = False) -> None:
        """Refspecs, or commits by their ids. With `tags`, their tags follow."""
        git = self.repo.git.with_config("protocol.version=2")  # which takes any id
        flags = [f for f in transfer.NOTHING_ELSE if not (tags and f == "--no-tags")]
        words = ("fetch", "-q", *flags, "--", self.name, *wanted)
        git(*words, timeout=network_limit(transfer=True))

    def fetch_argv(self, *wanted: str) -> Command:
        """For a remedy. It brings these refs or commits, and nothing else."""
        flags = ("-q", "--no-tags", "--no-recurse-submodules")
        return self.repo.argv("fetch", *flags, "--", self.label, *wanted)


def is_host_of(repo: Repo, url: str) -> bool:
    """A folder, or a host to which git already sends this repository's credentials."""
    remotes = (Remote(repo, name) for name in repo.remotes)
    known = (each for r in remotes for each in (r.typed_url, r.url, *r.push_urls))
    return urls.is_local(url) or any(urls.is_same_host(url, each) for each in known)


def _under(prefix: str, listed: str) -> dict[str, Oid]:
    rows = ((ref, oid) for oid, ref in _ROW.findall(listed) if ref.startswith(prefix))
    return {ref.removeprefix(prefix): oid for ref, oid in rows}
