"""Local-first replication between SQLite replicas and a Postgres store.

Declare a `table.Table`, write rows through `replica.Replica`, link their scope with `links`, and let
`reconciler.Reconciler` exchange them with a `store.Store`. The package imports nothing here, so that a
program which only reads its replica never pays for the Postgres driver.
"""
