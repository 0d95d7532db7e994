"""What runs in the process of students' code. Nothing that it says is trusted."""
