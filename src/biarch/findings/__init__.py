"""The form in which an analysis gives its findings, and how an object shows its own."""
