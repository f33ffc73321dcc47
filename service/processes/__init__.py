"""Child processes, and how a process is tuned and measured."""
