"""Choosing, for each repo, the commit that is tested and pushed."""

from collections.abc import Mapping

from landed.orchestrator.state.pushed import Rebased
from landed.orchestrator.state.required import Candidate
from landed.orchestrator.steps.facts import RepoFacts
from landed.verify.git.run import Oid


def choose(facts: Mapping[str, RepoFacts], rebased: Mapping[str, Rebased]) -> Candidate:
    """Return each repo's commit as it would land now, to be tested and pushed.

    `rebased` has the rebases that this call has made, by the repo's name.
    """
    commits = {}
    for name, repo in facts.items():
        if commit := _commit_to_test_and_push(repo, rebased.get(name)):
            commits[name] = commit
    # Once all of the work is pushed, it is no matter that another repo's base moves on.
    is_all_pushed = not any(repo.is_left_to_push for repo in facts.values())
    deciding = [name for name in commits if facts[name].has_work or not is_all_pushed]
    trees = {
        name: facts[name].state.store.commit(commit).tree
        for name, commit in commits.items()
    }
    related = {
        name: base for repo in facts.values() for name, base in repo.related.items()
    }
    return Candidate(commits, trees, deciding, related)


def is_rebase_current(repo: RepoFacts, rebased: Rebased | None) -> bool:
    """Return whether this rebase is of the present tip, and onto the present base."""
    if not (rebased and repo.plan):
        return False
    return rebased.tip == repo.plan.tip.commit and rebased.onto == repo.plan.onto


def _commit_to_test_and_push(repo: RepoFacts, rebased: Rebased | None) -> Oid | None:
    """Return the commit to test and push for a repo: the first of these that applies.

    With no work, it is the base's tip, or None if that is not known. Otherwise it is a
    rebase that is pushed already, the base's commit for work that landed untested,
    `rebased` if that is current, the original's base if the work was merged only there,
    or the branch's tip.
    """
    if not (repo.has_work and repo.tip):
        return repo.base
    if repo.pushed_as:
        return repo.pushed_as.commit
    if repo.tested_as:
        return repo.tested_as
    if rebased and is_rebase_current(repo, rebased):
        return rebased.commit
    if repo.plan and repo.plan.has_landed and not repo.is_on_remote:
        return repo.plan.onto  # somebody has merged the work into the original
    return repo.tip.commit
