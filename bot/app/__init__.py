"""Building the program's long-lived parts from the settings, and running them."""
