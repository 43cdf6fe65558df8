"""Sources, the tasks that read them, and the steps of `index`."""
