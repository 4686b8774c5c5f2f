"""Reading untrusted files: documents, web pages, images and speech. Start at `reader.py`."""
