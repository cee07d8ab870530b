"""Real pushes through the installed hooks."""

import re

from kit import run


def hooks(verb, *args):
    done = run("landed", "hooks", verb, *args)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def refusal(repo, *args, **env):
    """What the hook said against this push; empty if it went through."""
    done = repo.attempt("push", "origin", *args, **env)
    assert bool(done.returncode) == ("landed: refused" in done.stderr), done.stderr
    assert "internal error" not in done.stderr, done.stderr
    return done.stderr if done.returncode else ""


def guards(repo, **env):
    """Our hook runs here: it lets a new branch through and refuses its deletion."""
    repo.commit({"probe.txt": repo.id()})
    name = f"probe-{repo.id()[:8]}"
    assert not refusal(repo, f"HEAD:refs/heads/{name}", **env)
    return bool(refusal(repo, f":{name}", **env))


def remedies(said):
    """The commands that the hook printed, in order."""
    return re.findall(r"(?m)^landed: (?:cure|with): (.*)", said)
