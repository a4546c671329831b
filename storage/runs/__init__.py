"""What training leaves: runs, encoders and the report."""
