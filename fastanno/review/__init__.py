"""The review app's server, the written review page, and the front end that they share."""
