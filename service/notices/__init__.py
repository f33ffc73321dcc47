"""What an applicant is told of a decision."""
