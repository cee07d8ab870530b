"""The pre-receive hook: the shared rules, applied by the receiving repository.

It uses only what that repository can see. `git push --no-verify` cannot skip it.
"""

import os
from collections.abc import Mapping, Sequence

from landed.hooks.push import outgoing
from landed.hooks.push.result import HookResult
from landed.hooks.push.rules import PushRules, Remedies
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


def judge_push(repo: Repo, updates: Sequence[Update], result: HookResult) -> None:
    """Add a refusal to `result` for each lossy deletion or rewrite, or false stamp."""
    with Store(repo, quarantine=os.environ.get("GIT_QUARANTINE_PATH")) as store:
        changes = [update for update in updates if not update.ref.startswith(pins.ROOT)]
        incoming = outgoing.OutgoingCommits(store.git, changes, repo.branches.values())
        branches = [update for update in changes if update.branch]
        dropping = [update for update in branches if incoming.drops_commits(update)]
        rules = _PreReceiveRules(repo, store, changes, dropping, result)
        for update in dropping:
            assert update.branch and update.old
            with result.refusing_on_error():
                if not update.new:
                    rules.check_deletion(update.branch, update.old)
                elif rules.is_long_lived(update.branch):
                    rules.check_rewrite_of_long_lived_branch(update)
        if incoming.stamps:
            rules.check_stamps(changes)


class _PreReceiveRules(PushRules):
    """The push rules as the receiving repository applies them, from its own refs."""

    @cached_property
    def judge(self) -> Judge:
        """Return a judge whose destination is this repository's own base.

        The config is read only if a rule covers the push, so a fix can be pushed.
        """
        config = own_config.read(self.repo, self.store) or Config()
        here = destination.destination_for_receiver(self.repo, config)
        return Judge(self.store, self.repo, here.base, lambda: here)

    @property
    def _base(self) -> str:
        """Return the name of this repository's base branch."""
        return self.judge.destination.base

    def receiver_branches(self) -> Mapping[str, Oid]:
        """Return the tips of this repository's branches before the push, by name."""
        return self.repo.branches

    def fetch_tips(self, branches: Mapping[str, Oid]) -> None:
        """Do nothing, since the receiver has all of its own branches' commits."""

    def check_stamps(self, updates: Sequence[Update]) -> None:
        """Refuse each new stamp whose work has not landed.

        Pushed to a long-lived branch, a stamp comes true.
        """
        if self._base not in self.repo.branches:
            return  # the first push
        other_tips = [
            update.new
            for update in updates
            if update.new and not self.is_long_lived(update.branch)
        ]
        long_lived_tips = [
            update.new
            for update in updates
            if update.new and self.is_long_lived(update.branch)
        ]
        known = [*self.repo.branches.values(), *long_lived_tips]
        stamps = outgoing.stamps_among(
            outgoing.list_commits(self.store.git, other_tips, known)
        )
        advice = f"land the work on {self._base} first, or push without the stamp"
        self.refuse_stamps_over_unlanded_work(stamps, advice)

    # We do not know what the pusher calls this repository, so these are only advice.

    def remedies_for_deletion(self, branch: str, old: Oid) -> Remedies:
        """Return advice for a refused deletion: land the work, or give it up."""
        keep = f"{pins.ROOT}abandoned/main/dropped/tips/{branch}/{old}"
        return (
            Remedy(f"land {branch} on {self._base} first, or leave it where it is"),
            Remedy(f"give it up first, by pushing the refspec {old}:{keep}"),
        )

    def remedies_for_force(self, update: Update) -> Remedies:
        """Return advice for a refused forced push: rebase, or revert."""
        advice = f"fetch {update.branch}, rebase onto it, and push without force"
        return Remedy(advice), Remedy("to undo a commit, revert it")
