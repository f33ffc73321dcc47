"""The programs that run an installation."""
