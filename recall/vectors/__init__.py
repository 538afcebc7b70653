"""Search by meaning: the embedding model, Qdrant, and the background work that keeps them up with SQL."""
