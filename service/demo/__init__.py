"""What `whytree serve --demo` trains and shows."""
