"""Making, describing and scoring gaps, and the papers' tables."""
