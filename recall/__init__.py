"""One index over both stores. It holds only passages that a store can write again, so it is always rebuildable."""
