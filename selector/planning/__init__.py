"""Planning on RDDL instances: the kind `rddl`, and its own verbs."""
