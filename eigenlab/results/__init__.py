"""What grading leaves behind: statuses, marks, sheets, feedback and the report."""
