"""pre-receive: the shared rules, from what the receiving repository alone can see.

`git push --no-verify` cannot skip it.
"""

import os
from collections.abc import Mapping, Sequence

from landed.hooks.push import outgoing
from landed.hooks.push.outcome import HookResult
from landed.hooks.push.rules import Remedies, Rules
from landed.hooks.push.updates import Update
from landed.verify.config import own_config
from landed.verify.config.config import Config
from landed.verify.destination import destination
from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.judge import Judge
from landed.verify.records import pins
from landed.verify.support.remedy import Remedy
from landed.verify.support.threads import cached_property


def judge(repo: Repo, updates: Sequence[Update], outcome: HookResult) -> None:
    with Store(repo, quarantine=os.environ.get("GIT_QUARANTINE_PATH")) as store:
        changes = [update for update in updates if not update.ref.startswith(pins.ROOT)]
        incoming = outgoing.OutgoingCommits(store.git, changes, repo.branches.values())
        branches = [update for update in changes if update.branch]
        dropping = [update for update in branches if incoming.drops_commits(update)]
        receiver = _Receiver(repo, store, changes, dropping, outcome)
        for update in dropping:
            assert update.branch and update.old
            with outcome.refusing_on_error():
                if not update.new:
                    receiver.deletion(update.branch, update.old)
                elif receiver.is_long_lived(update.branch):
                    receiver.rewrite_of_long_lived_branch(update)
        if incoming.stamps:
            receiver.stamps(changes)


class _Receiver(Rules):
    @cached_property
    def judge(self) -> Judge:
        """The config is read only if a rule covers the push, so a fix can be pushed."""
        config = own_config.read(self.repo, self.store) or Config()
        here = destination.of_a_receiver(self.repo, config)
        return Judge(self.store, self.repo, here.base, lambda: here)

    @property
    def _base(self) -> str:
        return self.judge.destination.base

    def branches(self) -> Mapping[str, Oid]:
        return self.repo.branches

    def obtain(self, branches: Mapping[str, Oid]) -> None:
        """They are all here."""

    def stamps(self, updates: Sequence[Update]) -> None:
        """Pushed to a line, a stamp comes true."""
        if self._base not in self.repo.branches:
            return  # the first push
        elsewhere = [
            u.new for u in updates if u.new and not self.is_long_lived(u.branch)
        ]
        on_lines = [u.new for u in updates if u.new and self.is_long_lived(u.branch)]
        known = [*self.repo.branches.values(), *on_lines]
        stamps = outgoing.stamps_among(outgoing.walk(self.store.git, elsewhere, known))
        advice = f"land the work on {self._base} first, or push without the stamp"
        self.stamps_over_landed_work(stamps, advice)

    # We do not know what the pusher calls this repository, so these are only advice.

    def instead_of_deleting(self, branch: str, old: Oid) -> Remedies:
        keep = f"{pins.ROOT}abandoned/main/dropped/tips/{branch}/{old}"
        return (
            Remedy(f"land {branch} on {self._base} first, or leave it where it is"),
            Remedy(f"give it up first, by pushing the refspec {old}:{keep}"),
        )

    def instead_of_forcing(self, update: Update) -> Remedies:
        advice = f"fetch {update.branch}, rebase onto it, and push without force"
        return Remedy(advice), Remedy("to undo a commit, revert it")
