"""The colour and texture descriptor of `fast`."""
