"""The processes of `lexgate run`: their ports, the workers, and the console and metrics beside them."""
