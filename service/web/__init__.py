"""What the routes of every subject share: parsing, answering, paging and refusing."""
