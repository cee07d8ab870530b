# FORMER NAMES
from landed.verify.audit.lost_worktrees import has_moved as has_moved
