# Not for kubectl. In this folder:
#   dra-conformance check-driver --config check.yaml -- dra-driver --config driver.yaml --device-status --instance '$(POD_UID)'
schemaVersion: 1
configs:
  - {sharing: time}
  - {sharing: space}
stateFiles: /var/run/cdi/*.json
otherDevices:
  command: [dra-driver, --config, other-devices.yaml, --instance, $(POD_UID)]
previousVersion:  # It stands in for an older release.
  command: [dra-driver, --config, driver.yaml]
