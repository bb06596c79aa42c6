"""The administrator's console: pages rendered on the server, with nothing loaded from elsewhere."""
