"""The calibrated model of `fast` and `deep`."""
