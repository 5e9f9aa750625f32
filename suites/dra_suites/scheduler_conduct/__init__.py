"""What schedulers that build on parts of kube-scheduler are known to get wrong."""
