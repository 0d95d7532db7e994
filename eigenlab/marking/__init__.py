"""The marking page: a small Flask application over results/marking/."""
