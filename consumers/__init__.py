"""The stream stage.

- Logic, with no I/O: `stage` (records in; outputs, dead letters and lessons out), on `answers`, `feedback`,
  `learner` and `ledger`.
- Stdin to stdout: `pipe`.
- Kafka: `worker` and `session` (the commit order), on `inbox`, `group`, `snapshots` and `topics`; `repair`
  for export and replace. They reach Kafka only through the interface in `client`.
"""
