# Metrics of ddl_sync's subscriptions, for prometheus-postgres-exporter's --extend.query-path.
# The exporter connects to the subscriber's database, as a member of pg_monitor.
# See "Monitoring" in operations.md.

ddl_sync:
  query: |
    SELECT current_database() AS datname, subscription,
           greatest(extract(epoch FROM now() - stalled_since), 0)::float8 AS stalled_seconds,
           behind_bytes,
           cardinality(drift) AS drifted_objects,
           cardinality(tables_copying) AS tables_copying,
           cardinality(blocked_by) AS blocking_processes
    FROM ddl_sync.status
  metrics:
    - datname:
        usage: LABEL
        description: The subscription's database
    - subscription:
        usage: LABEL
        description: The subscription's name
    - stalled_seconds:
        usage: GAUGE
        description: For how long it has had work and made no progress
    - behind_bytes:
        usage: GAUGE
        description: The publisher's WAL that is yet to be applied, or NaN if that is not known
    - drifted_objects:
        usage: GAUGE
        description: Objects that have been found different from the publisher's
    - tables_copying:
        usage: GAUGE
        description: Tables whose copy has not ended
    - blocking_processes:
        usage: GAUGE
        description: Processes that the apply worker waits for

# The state has a metric of its own, so that its changes begin no new series of the others.
ddl_sync_state:
  query: |
    SELECT current_database() AS datname, subscription, state, 1 AS info FROM ddl_sync.status
  metrics:
    - datname:
        usage: LABEL
        description: The subscription's database
    - subscription:
        usage: LABEL
        description: The subscription's name
    - state:
        usage: LABEL
        description: The state in ddl_sync.status
    - info:
        usage: GAUGE
        description: Always 1; the label has the subscription's state
