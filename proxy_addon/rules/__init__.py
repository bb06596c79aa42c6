"""Loading the settings, lists and models into `filtering.rules.Rules`, and reloading them when they change."""
