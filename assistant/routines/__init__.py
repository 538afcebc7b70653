"""What runs by itself for each person, and gives a useful result without a model."""
