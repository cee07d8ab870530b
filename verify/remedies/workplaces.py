# FORMER NAMES
from landed.verify.remedies.checkouts import BranchCheckout as Workplace
from landed.verify.remedies.checkouts import fetching, for_a_stray, in_place

__all__ = ["Workplace", "fetching", "for_a_stray", "in_place"]
