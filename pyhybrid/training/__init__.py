"""From a config to a run folder with a trained model."""
