"""Usage signals: what sites say that their pages may be used for."""
