"""What a validator reads: the audit of constraints on other rows, and the HTML report."""
