"""Patents from PatentsView's tables."""
