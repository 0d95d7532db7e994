"""From an LMS download to notebooks that are ready to run."""
