"""What runs on this machine: binaries, processes, certificates and pytest."""
