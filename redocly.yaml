extends: [recommended-strict]
rules:
  info-license: off
  # Errors are each operation's `default` response, because some generators cannot compile `4XX`.
  operation-4xx-response: off
  no-invalid-parameter-examples: error
telemetry: off
