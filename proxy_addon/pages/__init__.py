"""The pages that Lexgate serves through the proxy, such as the block page."""
