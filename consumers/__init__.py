"""The stream stage: one logic, behind two doors, `stdin` and a Kafka `worker`.

Each part imports only those on the lines below it: `stdin` and `worker`; `state` and `writer`;
`host`; `monitoring`;
`logic` and `clients`; `decoding`; `connection`; `record` and `errors`.
"""
