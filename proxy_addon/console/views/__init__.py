"""The console's pages and forms, a module for each section."""
