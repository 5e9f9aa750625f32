# Flavor old-controllers: Scheduler and controller manager one minor behind the API server
# kind cannot express it: its components differ in version, and a node image holds one. Use --backend local.
