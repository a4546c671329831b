"""Figures, and the verdicts that they allow."""
