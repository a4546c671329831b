"""Fitting, transfer and the experiment grid."""
