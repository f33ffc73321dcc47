"""A fitted scikit-learn tree or forest as a `Model`. It is read by its attributes, where it was fitted."""
