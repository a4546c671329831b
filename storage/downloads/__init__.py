"""Records of downloads that lie outside the data folder."""
