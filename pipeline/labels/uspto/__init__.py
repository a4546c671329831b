"""Labels from the USPTO's tables of citations, fees and grants."""
