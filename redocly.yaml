extends: [recommended-strict]
rules:
  info-license: off
  no-invalid-parameter-examples: error
telemetry: off
