"""pre-receive: the shared rules, from what the receiving repository alone can see.

`git push --no-verify` cannot skip it.
"""

import os
from collections.abc import Mapping, Sequence

from landed.hooks.push import outgoing
from landed.hooks.push.outcome import Outcome
from landed.hooks.push.rules import Remedies, Rules
from landed.hooks.push.updates import Update
from landed.verify.git.mainline import Mainline
from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge import policy
from landed.verify.judge.policy import Standing
from landed.verify.judge.tips import Role, Tip
from landed.verify.judge.whereabouts import Whereabouts
from landed.verify.proof.finding import Finding, Verdict
from landed.verify.proof.prove import prove
from landed.verify.slot import config, own_config, pins
from landed.verify.slot.config import Config
from landed.verify.slot.destination import Destination, usual_base
from landed.verify.slot.lines import is_line
from landed.verify.support.problem import Problem
from landed.verify.support.remedy import Remedy
from landed.verify.support.threads import cached_property


def judge(repo: Repo, updates: Sequence[Update], outcome: Outcome) -> None:
    with Store(repo, quarantine=os.environ.get("GIT_QUARANTINE_PATH")) as store:
        changes = [update for update in updates if not update.ref.startswith(pins.ROOT)]
        incoming = outgoing.Outgoing(store.git, changes, repo.branches.values())
        branches = [update for update in changes if update.branch]
        dropping = [update for update in branches if incoming.drops_commits(update)]
        receiver = _Receiver(repo, store, dropping, outcome)
        for update in dropping:
            assert update.branch and update.old
            with outcome.refusing_on_error():
                if not update.new:
                    receiver.deletion(update.branch, update.old)
                elif receiver.is_line(update.branch):
                    receiver.rewrite_of_a_line(update)
        if incoming.stamps:
            receiver.stamps(changes)


class _Receiver(Rules):
    @cached_property
    def _config(self) -> Config:
        """Read only for a push that a rule covers, so that a fix can be pushed."""
        return own_config.read(self.repo, self.store) or config.read(None)

    def config(self) -> Config:
        return self._config

    @cached_property
    def _base(self) -> str:
        repo = self.repo
        # In a checkout, HEAD is where someone works, and not the default branch.
        default = repo.branch if repo.bare else None
        named = repo.config.get("landed.base") or self._config.base
        return named or default or usual_base(repo.branches) or repo.branch or ""

    def is_line(self, branch: str | None) -> bool:
        return bool(branch and is_line(branch, self._base, self._config.lines))

    def branches(self) -> Mapping[str, Oid]:
        return self.repo.branches

    def obtain(self, branches: Mapping[str, Oid]) -> None:
        """They are all here."""

    def stamps(self, updates: Sequence[Update]) -> None:
        """Pushed to a line, a stamp comes true."""
        if self._base not in self.repo.branches:
            return  # the first push
        elsewhere = [u.new for u in updates if u.new and not self.is_line(u.branch)]
        on_lines = [u.new for u in updates if u.new and self.is_line(u.branch)]
        known = [*self.repo.branches.values(), *on_lines]
        stamps = outgoing.stamps_among(outgoing.walk(self.store.git, elsewhere, known))
        advice = f"land the work on {self._base} first, or push without the stamp"
        self.stamps_over_landed_work(stamps, advice)

    def standings(self, work: Sequence[tuple[str, Oid]]) -> list[Standing]:
        return [self._standing(Tip(Role.OTHER, name, commit)) for name, commit in work]

    def _standing(self, tip: Tip) -> Standing:
        if self._base not in self.repo.branches:
            advice = "name the base with the setting landed.base of that repository"
            raise Problem(f"{self.repo.path} has no branch {self._base}", advice)
        finding = self._prove(tip, self.repo.branches[self._base])
        for name, target in self._whereabouts.lines_to_try(tip, finding).items():
            there = self._prove(tip, target)
            if there.verdict is Verdict.LANDED:
                return policy.judge(there, self.context._replace(landed_on_line=name))
        return policy.judge(finding, self.context)

    def _prove(self, tip: Tip, target: Oid) -> Finding:
        line = Mainline(self.store, target)
        finding = prove(line, tip.commit, fork=lambda: tip.commit)
        if finding.verdict is not Verdict.NOT_LANDED:
            return finding
        from landed.verify.judge.reviews import Reviews

        reviews = Reviews(self.store, self.repo, self.repo, None, None)
        return reviews.reconsider(line, [(None, finding)])[0]

    @cached_property
    def _whereabouts(self) -> Whereabouts:
        lines = {n: tip for n, tip in self.repo.branches.items() if self.is_line(n)}
        here = Destination(self._base, None, (), self._base, {}, lines)
        return Whereabouts(self.store, self.repo, self.repo, here, offline=True)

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
