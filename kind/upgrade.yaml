# Flavor upgrade: Upgrades, rollbacks and gates turned off and on again, each on a cluster of its own
# kind cannot express it: its tests restart components with other versions and gates. Use --backend local.
