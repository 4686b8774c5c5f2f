"""Finding earlier messages: index terms, queries, ranking, passages and recall."""
