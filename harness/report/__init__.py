"""Results for people and for CI: terminal, HTML, JUnit, Markdown, pictures."""
