"""The inspection page: one HTML file that needs no network."""
