"""Moving in from another bot: a reader for each gives an `OldBot`, and `move` carries it over."""
