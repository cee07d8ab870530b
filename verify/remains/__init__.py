"""How much of some work is left at a commit. Every rule about lost work asks here."""
