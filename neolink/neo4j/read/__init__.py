"""From a selection of the database to a `Graph`."""
