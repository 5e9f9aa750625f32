schemaVersion: 1
signatures: []
