"""One function for each request of a user, whichever front end it comes from."""
