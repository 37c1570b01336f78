"""Drivers for the outside tools that judge our files, and for the library that writes them."""
