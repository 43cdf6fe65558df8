"""The calibrated model of `fast`, `deep` and `semantic`."""
