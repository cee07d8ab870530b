"""What tools leave in a checkout. No remedy stages it, as it may hold secrets."""

import re
from collections.abc import Iterable

from landed.verify.git.repo import Repo
from landed.verify.git.status import FileStatus
from landed.verify.support.remedy import Remedy, argv, local
from landed.verify.support.text import listing

# A name that is wrongly here keeps work from landing, so `build`, `dist`, `vendor` and
# the like, which some projects commit, are not.
_FOLDERS = (
    r"node_modules|bower_components|\.pnpm-store|\.venv|venv|[^/]+\.egg-info",
    r"__pycache__|\.(mypy|pytest|ruff)_cache|\.[tn]ox|\.hypothesis|htmlcov",
    r"\.ipynb_checkpoints|\.cache|\.parcel-cache|\.next|\.nuxt|\.turbo|\.nyc_output",
    r"\.gradle|\.terraform|\.direnv|\.idea|\.vscode|\.vs|\.aider\.tags\.cache[^/]*",
)
_FILES = (
    r"\.env(\.(?!([^/]*\.)?(example|sample|template|dist)$)[^/]+)?|\.envrc|\.netrc",
    r"[^/]+\.py[co]|\.coverage|\.eslintcache|npm-debug\.log|nohup\.out",
    r"\.DS_Store|Thumbs\.db|\.[^/]+\.sw[nop]|[^/]+~|\.#[^/]+|#[^/]+#",
    r"\.claude/settings\.local\.json|CLAUDE\.local\.md|\.aider\.[^/]*history[^/]*",
)
_LITTER = re.compile(
    rf"(?:[^/]+/)*?(?:(?:{'|'.join(_FOLDERS)})/|(?:{'|'.join(_FILES)})$)"
)
_MOST_NAMED = 500  # in one command; the next remedy names the rest


def among(repo: Repo, files: Iterable[FileStatus]) -> dict[str, str]:
    """For each untracked file that a tool left, the file or folder to leave out."""
    untracked = (file.path for file in files if file.is_untracked)
    matches = (_LITTER.match(path) for path in untracked if "\n" not in path)
    found = {match.string: match[0] for match in matches if match}
    folders = sorted({name for name in found.values() if name.endswith("/")})
    if not folders:
        return found
    # A project that commits such a folder wants its new files too.
    listed = ("--literal-pathspecs", "ls-tree", "-z", "--name-only", "HEAD", "--")
    asked = (folder.removesuffix("/") for folder in folders[:_MOST_NAMED])
    kept = {f"{name}/" for name in repo.quiet(*listed, *asked, ok=(0, 128)).split("\0")}
    return {path: name for path, name in found.items() if name not in kept}


def excluding(repo: Repo, names: Iterable[str]) -> Remedy:
    names = sorted(set(names))[:_MOST_NAMED]
    return local(
        f"leave out what tools left, through info/exclude: {listing(names)}",
        argv("landed", "exclude", "--repo", repo.path, "--", *names),
    )
