"""The arithmetic of fitting: regressions, gradient descent and calibration."""
