# A retry goes on from the first unfinished stage, or from the last checkpoint.
- {op: add, path: /spec/backoffLimit, value: 3}
- {op: add, path: /spec/template/spec/restartPolicy, value: Never}
- op: add
  path: /spec/podFailurePolicy # with one, a retry also waits for the last pod to end
  value:
    rules:
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
      - {action: FailJob, onExitCodes: {operator: In, values: [2]}} # a bad option
