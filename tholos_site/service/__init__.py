"""Running the server in the background, as a service of the owner's account."""
