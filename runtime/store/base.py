class StoreError(Exception):
    """The store could not do what was asked, and changed nothing."""
