"""Plan, train, transfer and evaluate runs."""
