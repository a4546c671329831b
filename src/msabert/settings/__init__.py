"""Every setting, declared once for the command line, the flows and the manual."""
