"""The pages. Each view parses a request, calls the layers below, and renders."""
