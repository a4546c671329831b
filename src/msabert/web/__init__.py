"""The web page of `msabert serve`."""
