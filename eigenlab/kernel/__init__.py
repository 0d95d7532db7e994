"""Running code safely. docs/architecture.md maps the processes."""
